include: "common.smk"
include: "data.smk"


rule cell:
    input:
        # The recipe holds the data's checksum, so the age of this file says nothing.
        segments=lambda wildcards: ancient(files().segments(cell_of(wildcards))),
        recipe=lambda wildcards: files().recipes[cell_of(wildcards).recipe],
    output:
        FOREST_CELL.path(RESULTS),
    log:
        log_path(FOREST_CELL, RESULTS),
    conda:
        ENV
    threads: PROCESSES or CONFIG.threads
    resources:
        runtime=cell_minutes,
        mem_mb=cell_megabytes,
    params:
        place=lambda wildcards: json.dumps(cell_of(wildcards).place),
    shell:
        "run_script cell.py {input:q} {output:q} {params.place:q} "
        "{threads} {resources.runtime} {resources.mem_mb} >{log:q} 2>&1"


use rule cell as selection_cell with:
    output:
        SELECTION_CELL.path(RESULTS),
    log:
        log_path(SELECTION_CELL, RESULTS),


rule results:
    input:
        lambda wildcards: files().cells,
        study=snapshot,
    output:
        layout.result_files(CONFIG),
    log:
        f"{RESULTS}/logs/results.log",
    localrule: True
    conda:
        ENV
    message:
        "Making tables, figures and the report"
    shell:
        "run_script results.py {input.study:q} >{log:q} 2>&1"
