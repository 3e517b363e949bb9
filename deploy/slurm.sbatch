#!/usr/bin/env bash
# Runs an experiment with one worker for each task, and the coordinator on the first node:
#
#   sbatch --nodes=8 --ntasks-per-node=1 --cpus-per-task=32 deploy/slurm.sbatch FILE DIR [flags of coordinator run]
#
# coordinator and worker must be on the PATH of every node; only the first reads FILE and writes DIR.
# A job that is requeued or submitted again resumes from its last checkpoint.
#
#SBATCH --job-name=meanfield
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail
file=${1:?usage: sbatch deploy/slurm.sbatch FILE DIR}
results=${2:?usage: sbatch deploy/slurm.sbatch FILE DIR}
shift 2

# srun hands the token on in the environment, which other users cannot read.
MEANFIELD_TOKEN=${MEANFIELD_TOKEN:-$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')}
export MEANFIELD_TOKEN
port=${MEANFIELD_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
workers=${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}
threads=${SLURM_CPUS_PER_TASK:-1}

# The run outlasts the loss of workers, for as long as one is left.
srun --ntasks="$workers" --cpus-per-task="$threads" --kill-on-bad-exit=0 --wait=0 --no-kill \
	worker --coordinator "${MEANFIELD_HOST:-$(hostname)}:$port" --threads "$threads" --device "${MEANFIELD_DEVICE:-cpu}" &
step=$!

coordinator run "$file" --out "$results" --listen "${MEANFIELD_HOST-}:$port" --workers "$workers" "$@" &
trap 'kill $!' USR1 # the time limit is near: save a checkpoint and stop
status=0
wait $! || status=$?
while kill -0 $! 2>/dev/null; do wait $! || status=$?; done # a signal ends a wait early

# Workers exit by themselves after a finished run. Slurm ends any that are left.
timeout 3 tail --pid="$step" --follow --sleep-interval=0.1 /dev/null || true
exit "$status"
