include: "internals.smk"
include: "common.smk"
include: "data.smk"


rule cell:
    input:
        lambda wildcards: unless_right([cell_of(wildcards).path(RESULTS)]),
    output:
        FOREST_CELL.path(RESULTS),
    log:
        log_path(FOREST_CELL, RESULTS),
    conda:
        ENV
    threads: SETTINGS.threads
    resources:
        runtime=lambda wildcards, attempt: RUN.minutes(cell_of(wildcards), attempt),
        mem_mb=lambda wildcards, attempt: RUN.megabytes(cell_of(wildcards), attempt),
    params:
        segments=lambda wildcards: SNAPSHOT.segments_file(cell_of(wildcards).dataset),
        recipe=lambda wildcards: SNAPSHOT.recipe_file(cell_of(wildcards).recipe),
        place=lambda wildcards: json.dumps(cell_of(wildcards).place),
    shell:
        "run_script cell.py {params.segments:q} {params.recipe:q} {output:q} {params.place:q} "
        "{threads} {resources.runtime} {resources.mem_mb} >{log:q} 2>&1"


use rule cell as selection_cell with:
    output:
        SELECTION_CELL.path(RESULTS),
    log:
        log_path(SELECTION_CELL, RESULTS),


use rule cell as analysis_cell with:
    output:
        ANALYSIS_CELL.path(RESULTS),
    log:
        log_path(ANALYSIS_CELL, RESULTS),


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
    message:
        "Making tables, figures and the report"
    shell:
        "run_script results.py {SNAPSHOT.folder:q} >{log:q} 2>&1"
