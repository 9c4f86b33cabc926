rule data_summary:
    input:
        data_summary_input,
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


# One job makes the tables, the figures and the report, so that the cells are read once.
rule results:
    input:
        results_input,
    output:
        SETTINGS.result_files,
    log:
        f"{RESULTS}/logs/results.log",
    localrule: True
    conda:
        ENV
    params:
        snapshot=SNAPSHOT.folder,
        latency=lambda wildcards: latency_wait(),
        cores=lambda wildcards: local_cores(),
    message:
        "Making tables, figures and the report"
    shell:
        "run_script results.py {params.snapshot:q} {params.latency} {params.cores} >{log:q} 2>&1"
