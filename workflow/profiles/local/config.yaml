__use_yte__: true
__definitions__:
  - import psutil

cores: all
# Jobs run side by side only while they fit into the memory, and one at a time on the GPU.
resources:
  mem_mb: ?int(0.8 * psutil.virtual_memory().total / 1e6)
  gpu: 1
# Outputs appear whole and are named by their recipe, so a killed run needs no clean-up, and
# nothing that Snakemake remembers should cause a rerun. (`rerun-incomplete` would redo the killed
# job alone and then stop, because the jobs after it take it as ancient.)
nolock: true
ignore-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy
