rule keygen:
    """Derive the public study keys from the seed."""
    input:
        parents("keygen"),
    output:
        folder("keygen"),
    log:
        log_file("keygen"),
    threads: 1
    resources:
        **needs(memory=500, minutes=5),
    params:
        **ORDER,
    shell:
        WORK


rule encrypt:
    """Write the ciphertexts that the report plays."""
    input:
        parents("encrypt"),
    output:
        folder("encrypt"),
    log:
        log_file("encrypt"),
    threads: 1
    resources:
        **needs(memory=1000, minutes=10),
    params:
        **ORDER,
    shell:
        WORK


rule train_verifier:
    """Fit a speaker back end, on plain or protected speech."""
    input:
        parents("train_verifier"),
    output:
        folder("train_verifier"),
    log:
        log_file("train_verifier"),
    threads: 1
    resources:
        **needs(memory=3000, minutes=1440, gpu=True),
    params:
        **ORDER,
    shell:
        WORK


rule train_attacker:
    """Fine-tune a model on protected speech. It resumes from its checkpoint."""
    input:
        parents("train_attacker"),
    output:
        folder("train_attacker"),
    log:
        log_file("train_attacker"),
    threads: 1
    resources:
        **needs(memory=3500, minutes=2880, gpu=True),
    params:
        **ORDER,
    shell:
        WORK


rule recognise:
    """Transcribe and embed one shard under one attack or control."""
    input:
        parents("recognise"),
    output:
        folder("recognise"),
    log:
        log_file("recognise"),
    threads: 1
    resources:
        **needs(memory=2500, minutes=240, gpu=True),
    params:
        **ORDER,
    shell:
        WORK


rule equivalence:
    """Compare the encrypted model with the plain one, end to end in float32."""
    input:
        parents("equivalence"),
    output:
        folder("equivalence"),
    log:
        log_file("equivalence"),
    threads: 1
    resources:
        **needs(memory=2500, minutes=60, gpu=True),
    params:
        **ORDER,
    shell:
        WORK


rule sweep:
    """Try key recovery against other settings of the scheme."""
    input:
        parents("sweep"),
    output:
        folder("sweep"),
    log:
        log_file("sweep"),
    threads: 1
    resources:
        **needs(memory=2500, minutes=120, gpu=True),
    params:
        **ORDER,
    shell:
        WORK


rule listen:
    """Record what each attacker hears in one utterance."""
    input:
        parents("listen"),
    output:
        folder("listen"),
    log:
        log_file("listen"),
    threads: 1
    resources:
        **needs(memory=2500, minutes=30, gpu=True),
    params:
        **ORDER,
    shell:
        WORK


rule score_speech:
    """Turn transcripts and embeddings into error rates with intervals."""
    input:
        parents("score_speech"),
    output:
        folder("score_speech"),
    log:
        log_file("score_speech"),
    threads: 1
    resources:
        **needs(memory=2000, minutes=60),
    params:
        **ORDER,
    shell:
        WORK


rule speaker_embeddings:
    """Hand the plain embeddings to the template study."""
    input:
        parents("speaker_embeddings"),
    output:
        folder("speaker_embeddings"),
    log:
        log_file("speaker_embeddings"),
    threads: 1
    resources:
        **needs(memory=2000, minutes=30),
    params:
        **ORDER,
    shell:
        WORK
