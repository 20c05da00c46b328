#!/usr/bin/env bash
# Trains, evaluates and audits one run on H200 GPUs. Submit it from the checkout:
#
#   sbatch --account=NAME --partition=NAME launch/h200.sbatch runs/krull --game=krull
#
# Edit the lines below, or override them before the script's name: --gres=gpu:h200:4
# spreads the run over four GPUs of a host, and --nodes=2 over two hosts.

#SBATCH --job-name=wmaudit-h200
#SBATCH --gres=gpu:h200:1
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=64G
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

# Protocols to audit under: matched, paper, both, or "" for a run with --holdout=0.
export AUDITS=${AUDITS-matched}

exec bash launch/job.sh "$@"
