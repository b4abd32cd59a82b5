rule template_data:
    """Split a data set into the attacker's background and the sources."""
    input:
        parents("template_data"),
    output:
        folder("template_data"),
    log:
        log_file("template_data"),
    threads: 1
    resources:
        **needs(memory=2000, minutes=30),
    params:
        **ORDER,
    shell:
        WORK


rule protect_templates:
    """Make the templates of one experiment."""
    input:
        parents("protect_templates"),
    output:
        folder("protect_templates"),
    log:
        log_file("protect_templates"),
    threads: 1
    resources:
        **needs(memory=2000, minutes=30),
    params:
        **ORDER,
    shell:
        WORK


rule reconstruct_templates:
    """Train one attack, and reconstruct the sources of its templates."""
    input:
        parents("reconstruct_templates"),
    output:
        folder("reconstruct_templates"),
    log:
        log_file("reconstruct_templates"),
    threads: 1
    resources:
        **needs(memory=6000, minutes=240, gpu=True),
    params:
        **ORDER,
    shell:
        WORK


rule recognise_digits:
    """Read the digit in each reconstruction."""
    input:
        parents("recognise_digits"),
    output:
        folder("recognise_digits"),
    log:
        log_file("recognise_digits"),
    threads: 1
    resources:
        **needs(memory=3000, minutes=60, gpu=True),
    params:
        **ORDER,
    shell:
        WORK


rule score_templates:
    """Measure the attacks, or what the authorised user gets."""
    input:
        parents("score_templates"),
    output:
        folder("score_templates"),
    log:
        log_file("score_templates"),
    threads: 1
    resources:
        **needs(memory=3000, minutes=60),
    params:
        **ORDER,
    shell:
        WORK
