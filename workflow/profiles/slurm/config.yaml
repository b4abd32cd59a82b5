# docs/cluster.md says how to name an account, a partition or a kind of GPU.
__use_yte__: true
__definitions__:
  - from subprocess import getstatusoutput

executor: slurm
jobs: 100
local-cores: 2
retries: 2
keep-going: true
latency-wait: 60
slurm-init-seconds-before-status-checks: 5
# On a cluster without accounting sacct fails, and Snakemake would wait for it for ever.
slurm-status-command: ?"squeue" if getstatusoutput("sacct --noheader")[0] else "sacct"
# As in the local profile.
nolock: true
ignore-incomplete: true
rerun-triggers: [mtime]
scheduler: greedy
