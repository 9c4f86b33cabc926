# A mixedwood study. The rules come with the installed package, so upgrading it upgrades them.

from mixedwood.layout import WORKFLOW


include: WORKFLOW / "rules/study.smk"


rule all:
    default_target: True
    input:
        targets,
    message:
        f"The study is complete: see {RESULTS}/"
