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
#SBATCH --signal=B:TERM@120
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
	worker --coordinator "${MEANFIELD_HOST:-$(hostname)}:$port" --threads "$threads" &

# The coordinator takes the shell's place: it hears of the time limit, and its status is the job's.
exec coordinator run "$file" --out "$results" --listen "${MEANFIELD_HOST-}:$port" --workers "$workers" "$@"
