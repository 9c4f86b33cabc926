"""What is left to run: its packs, its cost, and its state on SLURM."""
