"""What SLURM says of its queue, its limits and a job that has ended."""
