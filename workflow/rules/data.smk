# These run on the submitting node, so that compute nodes need no internet.
step("download", "Fetch a public data set, or copy it from LEAKBENCH_DATA.", 1000, 60, local=True)
step("download_model", "Fetch a checkpoint and store it with the study.", 4000, 60, local=True)
step("corpus", "List the utterances of a corpus.", 2000, 60, local=True)
step("labels", "Record the transcripts and trials, which only scoring reads.", 2000, 30, local=True)
