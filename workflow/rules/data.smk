# Compute nodes often have no network. MOABB is an extra of the user's own Python, so this takes no conda environment.
if not IN_A_JOB and RUN.unfetched:

    checkpoint fetch:
        input:
            RUN.claimed,
        output:
            touch(RUN.fetched),
        log:
            f"{RESULTS}/logs/fetch.log",
        retries: 0
        localrule: True
        params:
            command=[sys.executable, "-P", WORKFLOW / "scripts/fetch.py", SNAPSHOT.config_file],
        message:
            "Fetching MOABB's data sets. The cells follow from what they hold. {log} shows the progress."
        shell:
            "{params.command:q} >{log:q} 2>&1"


# One job reads many recordings. Their segments are not its outputs, which Snakemake would delete if it failed.
rule recording:
    output:
        touch(RUN.lot_read),
    log:
        f"{RESULTS}/logs/recordings/{{lot}}.log",
    conda:
        ENV
    resources:
        runtime=lambda wildcards, attempt: RUN.recording_request(wildcards.lot)["runtime"] * attempt,
        mem_mb=lambda wildcards, attempt: RUN.recording_request(wildcards.lot)["mem_mb"] * 2 ** (attempt - 1),
    params:
        jobs=lambda wildcards: SNAPSHOT.recordings_file(wildcards.lot),
    shell:
        "run_script recording.py {params.jobs:q} >{log:q} 2>&1"


# Every run on this results folder makes the first of these files, so Snakemake's lock keeps a second run out.
rule claim:
    output:
        touch(SNAPSHOT.folder.parent / "claim"),
        touch(RUN.claimed),
    localrule: True


# Which cells a study has depends on what its recordings turn out to hold.
checkpoint recordings:
    input:
        RUN.claimed,
        lambda wildcards: lots_to_read(),
    output:
        touch(RUN.recordings_read),
    localrule: True


# This sets aside what belongs to another config or other data, and brings back the cells that fit. Its output is new
# in every run, so every job that takes it as input will run.
rule prepare:
    input:
        prepare_input,
    output:
        touch(RUN.prepared),
    log:
        f"{RESULTS}/logs/prepare.log",
    localrule: True
    conda:
        ENV
    params:
        snapshot=SNAPSHOT.folder,
        # With nothing to tidy, the shell's `true` spares the start of a Python.
        run=lambda wildcards: "run_script" if IN_A_JOB or RUN.needs_tidying else "true",
    shell:
        "{params.run} prepare.py {params.snapshot:q} >{log:q} 2>&1"
