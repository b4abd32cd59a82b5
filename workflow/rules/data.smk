# Downloads run on the submitting node, so that compute nodes need no internet.


rule download:
    """Fetch a public data set, or copy it from LEAKBENCH_DATA."""
    input:
        parents("download"),
    output:
        folder("download"),
    log:
        log_file("download"),
    localrule: True
    threads: 1
    resources:
        **needs(memory=1000, minutes=600),
    params:
        **ORDER,
    shell:
        WORK


rule model:
    """Fetch a checkpoint and store it as safetensors."""
    input:
        parents("model"),
    output:
        folder("model"),
    log:
        log_file("model"),
    localrule: True
    threads: 1
    resources:
        **needs(memory=4000, minutes=60),
    params:
        **ORDER,
    shell:
        WORK


rule corpus:
    """List the utterances of a corpus."""
    input:
        parents("corpus"),
    output:
        folder("corpus"),
    log:
        log_file("corpus"),
    localrule: True
    threads: 1
    resources:
        **needs(memory=2000, minutes=60),
    params:
        **ORDER,
    shell:
        WORK


rule labels:
    """Record the transcripts or the trials, which only scoring reads."""
    input:
        parents("labels"),
    output:
        folder("labels"),
    log:
        log_file("labels"),
    localrule: True
    threads: 1
    resources:
        **needs(memory=2000, minutes=30),
    params:
        **ORDER,
    shell:
        WORK
