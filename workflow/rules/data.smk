rule recording:
    input:
        lambda wildcards: list(recording_job(wildcards)["files"]),
    output:
        f"{RESULTS}/recordings/{{checksum}}.npz",
    log:
        f"{RESULTS}/logs/recordings/{{checksum}}.log",
    conda:
        ENV
    resources:
        runtime=lambda wildcards, attempt: 20 * attempt,
        mem_mb=lambda wildcards, attempt: 2000 * 2 ** (attempt - 1),
    params:
        job=lambda wildcards: json.dumps(recording_job(wildcards)),
    shell:
        "run_script recording.py {params.job:q} {output:q} >{log:q} 2>&1"


# The cells depend on what the recordings turn out to hold, so Snakemake plans them after this.
checkpoint recordings:
    input:
        list(RECORDINGS),
    output:
        touch(f"{RESULTS}/recordings/{checksum(list(RECORDINGS))}.done"),
    localrule: True


# Older recipes go, so that undoing an edit counts as an edit too.
rule recipe:
    output:
        f"{RESULTS}/recipes/{{name}}/{{checksum,[0-9a-f]+}}.json",
    log:
        f"{RESULTS}/logs/recipes/{{name}}/{{checksum}}.log",
    localrule: True
    conda:
        ENV
    params:
        text=lambda wildcards, output: files().recipe_texts[output[0]],
    shell:
        """
        exec 2>{log:q}
        printf %s {params.text:q} >{output:q}.part
        rm -f "$(dirname {output:q})"/*.json
        mv {output:q}.part {output:q}
        """


rule segments:
    input:
        lambda wildcards: ancient(snapshot(wildcards)),
    output:
        f"{RESULTS}/segments/{{digest}}.npz",
    log:
        f"{RESULTS}/logs/segments/{{digest}}.log",
    localrule: True
    conda:
        ENV
    shell:
        "run_script segments.py {input:q} {wildcards.digest} {output:q} >{log:q} 2>&1"


rule data_summary:
    input:
        snapshot,
    output:
        layout.data_summary_files(CONFIG),
    log:
        f"{RESULTS}/logs/data_summary.log",
    localrule: True
    conda:
        ENV
    shell:
        "run_script data_summary.py {input:q} >{log:q} 2>&1"
