rule report:
    """Build the tables, figures and page from the result files."""
    input:
        parents("report"),
    output:
        report(
            folder("report"),
            patterns=REPORTED,
            category=lambda wildcards: wildcards.get("kind", "report").capitalize(),
        ),
    log:
        log_file("report"),
    threads: 1
    resources:
        **needs(memory=2000, minutes=20),
    params:
        **ORDER,
    shell:
        WORK


rule publish:
    """Copy the report to its fixed place."""
    input:
        folders([study.report]),
    output:
        republish(),
        stamp=study.stamp,
        page=str(study.stamp.parent / "report.html"),
    log:
        f"logs/{study.name}/publish.log",
    localrule: True
    threads: 1
    resources:
        **needs(memory=500, minutes=5),
    params:
        python=ORDER["python"],
    shell:
        "{params.python:q} -m leakbench.study.publish {input:q} {output.stamp:q} 2>&1 | tee {log:q}"


rule speech:
    """Run the speech half alone, without the report."""
    input:
        folders(study.speech),
    localrule: True


rule templates:
    """Run the template jobs that need no speech, without the report."""
    input:
        folders(study.templates),
    localrule: True
