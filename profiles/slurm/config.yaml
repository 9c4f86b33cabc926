executor: slurm
