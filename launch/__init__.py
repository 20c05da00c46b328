"""The sweep commands as `python -m launch.NAME` in a checkout, and sbatch scripts."""
