localrules:
    recipe,
    segments,
    tables,
    figures,


# Older recipes go, so that undoing an edit counts as an edit too.
rule recipe:
    output:
        f"{RESULTS}/recipes/{{name}}/{{checksum,[0-9a-f]+}}.json",
    log:
        f"{RESULTS}/logs/recipes/{{name}}/{{checksum}}.log",
    conda:
        ENV
    params:
        text=recipe_text,
    shell:
        """
        exec 2>{log:q}
        printf %s {params.text:q} >{output:q}.part
        rm -f "$(dirname {output:q})"/*.json
        mv {output:q}.part {output:q}
        """


rule segments:
    input:
        ancient(FILES.snapshot),
    output:
        FILES.segments,
    log:
        f"{RESULTS}/logs/segments.log",
    conda:
        ENV
    shell:
        "run_script segments.py {input:q} {output:q} >{log:q} 2>&1"


rule cell:
    input:
        # The recipe holds the data's checksum, so the age of this file says nothing.
        segments=ancient(FILES.segments),
        recipe=cell_recipe,
    output:
        CELL.path(RESULTS),
    log:
        CELL.log(RESULTS),
    conda:
        ENV
    threads: PROCESSES or STUDY.config.threads
    resources:
        runtime=cell_minutes,
        mem_mb=cell_megabytes,
    shell:
        "run_script cell.py {input:q} {wildcards.forest_size} {wildcards.seed} {output:q} "
        "{threads} {resources.runtime} {resources.mem_mb} >{log:q} 2>&1"


rule tables:
    input:
        FILES.cells,
        study=FILES.snapshot,
    output:
        FILES.tables,
    log:
        f"{RESULTS}/logs/tables.log",
    conda:
        ENV
    message:
        "Gathering the cells into tables"
    shell:
        "run_script tables.py {input.study:q} >{log:q} 2>&1"


rule figures:
    input:
        study=FILES.snapshot,
        summary=f"{RESULTS}/tables/summary.csv",
    output:
        FILES.figures,
    log:
        f"{RESULTS}/logs/figures.log",
    conda:
        ENV
    shell:
        "run_script figures.py {input:q} >{log:q} 2>&1"
