#!/usr/bin/env bash
# One whole run for each seed. Each requeues itself until it has finished.
#
#   sbatch --gpus 1 seeds.sbatch runs/ --recipe eftl --source webcam/ --target amazon/ \
#       --truth amazon/ --budget 3/class
#
#SBATCH --array=0-2 --ntasks=1 --time=4:00:00
#SBATCH --requeue --open-mode=append --signal=USR1@300
set -euo pipefail

out=$1 seed=$SLURM_ARRAY_TASK_ID
shift

code=0
srun dacli run "$@" --seed "$seed" -o "$out/seed$seed" || code=$?
# Five minutes before the time limit, USR1 makes dacli save and stop.
if ((code == 128 + $(kill -l USR1))); then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$code"
