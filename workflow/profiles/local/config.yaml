cores: all
# Outputs appear whole and are named by their recipe, so a killed run needs no clean-up, and
# nothing that Snakemake remembers should cause a rerun.
nolock: true
rerun-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy
