# leakbench. Choose a study with --configfile; config/README.md explains every key.


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/speech.smk"
include: "workflow/rules/templates.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        ancient(rules.publish.output),
