#!/usr/bin/env bash
# The body of h200.sbatch and a100.sbatch: trains, evaluates and audits one run on all
# the GPUs of the job, with one process for each of its tasks.
set -euo pipefail

if [[ $# -lt 2 || $1 == -* ]]; then
  echo "Give a run folder, then the flags of wmaudit train: runs/krull --game=krull" >&2
  exit 2
fi
run=$1
shift
python=${PYTHON:-.venv/bin/python}
# Left to choose, JAX takes the CPU when CUDA fails, and the job then takes days.
export JAX_PLATFORMS=${JAX_PLATFORMS:-cuda,cpu} PYTHONUNBUFFERED=1

spread=("--devices=$((SLURM_JOB_NUM_NODES * SLURM_GPUS_ON_NODE))")
each_task='exec "$@"'
if ((SLURM_NTASKS > 1)); then
  # A batch script runs on the job's first node, as task 0 does.
  port=$((20000 + SLURM_JOB_ID % 10000))
  spread+=("--coordinator=$(hostname):$port" "--hosts=$SLURM_NTASKS")
  each_task+=' "--host_index=$SLURM_PROCID"'
fi

stopped=false
trap 'stopped=true' TERM
trap 'stopped=true; scancel --signal=TERM "$SLURM_JOB_ID"' USR1 # Near the time limit.

# Runs a command on every host. If it is stopped, waits for it to save.
step() {
  local status=0
  if ! $stopped; then
    srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 \
      bash -c "$each_task" task "$python" -m wmaudit "$@" --run="$run" "${spread[@]}" &
    wait $! || status=$?
  fi
  if $stopped || ((status == 143)); then
    wait
    requeue
    exit 143
  fi
  return $status
}

# Slurm leaves a job running after the warning, and in a pre-emption's grace time, and
# would not requeue one that ended then. A cancelled job is not running. The count ends
# a job whose audit, which cannot resume, never fits in the time limit.
requeue() {
  local state
  state=$(squeue --noheader --job="$SLURM_JOB_ID" --format=%T)
  if [[ $state == RUNNING ]] && ((${SLURM_RESTART_COUNT:-0} < 50)); then
    scontrol requeue "$SLURM_JOB_ID"
  fi
}

# An audit imports an environment's module only if it is named.
env=()
previous=
for flag in "$@"; do
  if [[ $previous == --env ]]; then env=("--env=$flag"); fi
  if [[ $flag == --env=* ]]; then env=("$flag"); fi
  previous=$flag
done

step train "$@"
for protocol in $AUDITS; do
  step mia --protocol="$protocol" "${env[@]}"
done
