"""The graph of jobs that Snakemake runs."""
