default-resources:
  # Your site's partition and account go here, and nowhere else.
  # slurm_partition: short
  # slurm_account: my_project
  runtime: 10 # minutes; cells ask for their own time and memory
  mem_mb: 1000

executor: slurm
jobs: 200 # queued or running at once
local-cores: 1 # for tables and figures on the login node
retries: 2 # each with twice the time and memory of the try before
latency-wait: 60 # seconds for a finished file to show up on a shared disk
max-jobs-per-timespan: 10/1s

slurm-init-seconds-before-status-checks: 10 # and between them; up to six times this while no job ends
