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
export PATH # after sbatch --export=NONE it may be only the shell's own default
port=${MEANFIELD_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
workers=${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}
threads=${SLURM_CPUS_PER_TASK:-1}

# A node whose worker cannot start holds the others up for two minutes.
coordinator run "$file" --out "$results" --listen "${MEANFIELD_HOST-}:$port" --workers "$workers" --wait 2m "$@" &
coordinator=$!
# The time limit is near, or no worker is left: save what can be saved, and stop. A second signal would kill.
# On a requeue, the script must not end before the coordinator, which holds the port and the folder.
trap 'trap "" USR1 TERM; kill "$coordinator" 2>/dev/null || true' USR1 TERM

# The run outlasts the loss of workers, for as long as one is left. After sbatch --export=NONE, srun would
# pass on no variables unless told to.
{
	srun --export=ALL --ntasks="$workers" --cpus-per-task="$threads" --kill-on-bad-exit=0 --wait=0 --no-kill \
		worker --coordinator "${MEANFIELD_HOST:-$(hostname)}:$port" --threads "$threads" \
		--device "${MEANFIELD_DEVICE:-cpu}" || kill -USR1 $$ 2>/dev/null
} &
step=$!

while kill -0 "$coordinator" 2>/dev/null; do wait "$coordinator" || true; done # a signal ends a wait early
trap "" USR1
status=0
wait "$coordinator" || status=$?

# Workers exit by themselves after a finished run. Slurm ends any that are left.
timeout 3 tail --pid="$step" --follow --sleep-interval=0.1 /dev/null || true
exit "$status"
