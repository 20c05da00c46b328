"""Many runs as jobs: their plan, a pool of local GPUs, and Slurm."""
