# The output is named by the content of the recording's files, so it needs no input to be made again.
rule recording:
    output:
        f"{RESULTS}/recordings/{{checksum}}.npz",
    log:
        f"{RESULTS}/logs/recordings/{{checksum}}.log",
    conda:
        ENV
    resources:
        runtime=lambda wildcards, attempt: recording_request(wildcards, "runtime") * attempt,
        mem_mb=lambda wildcards, attempt: recording_request(wildcards, "mem_mb") * 2 ** (attempt - 1),
    params:
        job=lambda wildcards: SNAPSHOT.recording_job_file(wildcards.checksum),
    shell:
        "run_script recording.py {params.job:q} {output:q} >{log:q} 2>&1"


# Every run on this results folder makes the first of these files, so Snakemake's lock keeps a second run out.
rule claim:
    output:
        touch(SNAPSHOT.folder.parent / "claim"),
        touch(RUN.claimed),
    localrule: True


checkpoint recordings:
    input:
        RUN.claimed,
        RUN.unread_recordings,
    output:
        touch(RUN.recordings_read),
    localrule: True


rule tidy:
    input:
        tidy_input,
    output:
        touch(RUN.tidied),
    log:
        f"{RESULTS}/logs/tidy.log",
    localrule: True
    conda:
        ENV
    params:
        snapshot=SNAPSHOT.folder,
    shell:
        "run_script tidy.py {params.snapshot:q} >{log:q} 2>&1"


rule data_summary:
    input:
        lambda wildcards: unless_right(SETTINGS.data_summary_files),
    output:
        SETTINGS.data_summary_files,
    log:
        f"{RESULTS}/logs/data_summary.log",
    localrule: True
    conda:
        ENV
    params:
        snapshot=SNAPSHOT.folder,
    shell:
        "run_script data_summary.py {params.snapshot:q} >{log:q} 2>&1"
