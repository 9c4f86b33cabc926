# One restriction on one problem, at one forest size and seed. Each retry asks for twice the time and memory.
rule cell:
    input:
        cell_input,
    output:
        METHOD_CELL.path(RESULTS),
    log:
        log_path(METHOD_CELL, RESULTS),
    conda:
        ENV
    threads: SETTINGS.threads
    resources:
        runtime=lambda wildcards, attempt: RUN.minutes(cost_name(cell_of(wildcards)), attempt),
        mem_mb=lambda wildcards, attempt: RUN.megabytes(cost_name(cell_of(wildcards)), attempt),
    params:
        segments=lambda wildcards: SNAPSHOT.segments_file(cell_of(wildcards).segments_name),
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


# With `pack: true`, one job makes many cells. They are not its outputs, which Snakemake would delete if it failed.
rule pack:
    input:
        pack_input,
    output:
        touch(RUN.pack_done),
    log:
        SNAPSHOT.folder / "packs/{number}.log",
    wildcard_constraints:
        number=r"\d+",
    conda:
        ENV
    threads: SETTINGS.threads
    resources:
        runtime=lambda wildcards, attempt: RUN.minutes(wildcards.number, attempt),
        mem_mb=lambda wildcards, attempt: RUN.megabytes(wildcards.number, attempt),
    params:
        cells=lambda wildcards: SNAPSHOT.pack_file(wildcards.number),
        how_many=lambda wildcards: "its" if IN_A_JOB else len(RUN.packs[int(wildcards.number)].cells),
    message:
        "Making {params.how_many} cells in pack {wildcards.number}"
    shell:
        "run_script pack.py {params.cells:q} {threads} {resources.runtime} {resources.mem_mb} >{log:q} 2>&1"


if SETTINGS.pack:

    # A packed cell that is asked for by name comes from its pack.
    rule packed_cell:
        input:
            pack_of_cell,
        output:
            f"{RESULTS}/{{cell}}.json",
        wildcard_constraints:
            cell="(datasets/[^/]+/)?(cells|selection|analyses)/.+",
        localrule: True

    ruleorder: packed_cell > cell > selection_cell > analysis_cell
