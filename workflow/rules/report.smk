def shown(output):
    """What `snakemake --report` shows."""
    patterns = ["report.html", "{kind,figures}/{part}.png", "{kind,tables}/{part}.csv"]
    return report(
        output, patterns=patterns, category=lambda w: w.get("kind", "report").capitalize()
    )


step("decide_control", "Say whether a verdict waits for the positive control.", 1000, 5, local=True)
step("report", "Build the tables, figures and page from the results.", 2000, 20, marked=shown)

# Snakemake deletes a rule's outputs before it runs, and the stamp lists what may be replaced. So
# where the stamp is there but its files are not, the rule has another output.
is_outdated = study.stamp.is_file() and not is_intact(study.stamp)


rule publish:
    """Copy the report to its fixed place."""
    input:
        folders([study.report]),
    output:
        temp(touch(f".snakemake/leakbench/republish-{time.time()}")) if is_outdated else study.stamp,
    log:
        f"logs/{study.name}/publish/{study.report.label}.log",
    localrule: True
    params:
        python=lambda wildcards, output: sys.executable,
        paths=lambda wildcards, output: [
            study.stamp,
            study.specifications / "publish/report.failed",
        ],
    shell:
        "{params.python:q} -m leakbench.engine.publish {input:q} {params.paths:q} 2>&1 | tee {log:q}"


rule speech:
    """Run the speech half alone, without the report."""
    input:
        folders(study.targets["speech"]),
    localrule: True


rule templates:
    """Run the template jobs that need no speech, without the report."""
    input:
        folders(study.targets["templates"]),
    localrule: True
