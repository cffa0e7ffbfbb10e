#!/usr/bin/env bash
# Rounds of fine-tuning, over every GPU of the job. It requeues itself until it has finished.
# The target's class folders stand in for the person who answers.
#
#   sbatch --nodes 2 --gpus-per-node 4 rounds.sbatch webcam/ amazon/ out/ "16 16 16" --recipe eftl
#
#SBATCH --ntasks-per-node=1 --time=4:00:00
#SBATCH --requeue --open-mode=append --signal=B:USR1@300
set -euo pipefail

source=$1 target=$2 out=$3
read -ra sizes <<<"$4"
shift 4
mkdir -p "$out"

# Five minutes before the time limit: stop the step, which saves a checkpoint, and queue again.
trap 'scancel --signal=TERM "$SLURM_JOB_ID"; wait; scontrol requeue "$SLURM_JOB_ID"; exit' USR1

leader=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
spread() { # in the background, since bash would hold the trap back until a command had ended
    srun torchrun --nnodes "$SLURM_JOB_NUM_NODES" --nproc-per-node auto --rdzv-backend c10d \
        --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "$leader:$((20000 + SLURM_JOB_ID % 10000))" \
        -m dacli "$@" &
    wait $!
}

# A requeued script starts from the top. Outputs appear whole, so one that exists is finished.
once() {
    local output=$out/$1
    shift
    [[ -e $output ]] || "$@" -o "$output"
}

once round0.safetensors spread pretrain "$source" "$@"
for ((round = 1; round <= ${#sizes[@]}; round++)); do
    model=$out/round$((round - 1)).safetensors
    finish=
    if ((round == ${#sizes[@]})); then finish=--finish; fi

    once "feats$round.h5" spread embed "$target" --model "$model" --no-labels
    once "picks$round.json" dacli query "$out/feats$round.h5" --budget "${sizes[round - 1]}"
    once "answers$round.json" dacli label "$out/picks$round.json" --truth "$target"
    once "round$round.safetensors" spread adapt "$model" --source "$source" --target "$target" \
        --labels "$out/answers$round.json" $finish
done

dacli eval "$target" --model "$out/round${#sizes[@]}.safetensors" --json
