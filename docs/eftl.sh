#!/usr/bin/env bash
# EFTL's Algorithm 1, step by step. It gives the same picks and the same weights as `dacli run`.
# The target's class folders stand in for the person who answers.
#
#   eftl.sh SOURCE TARGET OUT "ROUND SIZES" [PRETRAIN OPTIONS]
#   eftl.sh webcam/ amazon/ out/ "16 16 16 15 15 15" --recipe eftl
set -euo pipefail

source=$1 target=$2 out=$3
read -ra sizes <<<"$4"
shift 4
mkdir -p "$out"

# The model remembers its recipe, so no later step needs to name it.
dacli pretrain "$source" "$@" -o "$out/source.safetensors"
dacli embed "$target" --model "$out/source.safetensors" --no-labels -o "$out/feats.h5"
dacli pseudolabel "$out/feats.h5" -o "$out/pseudo.json"
dacli adapt "$out/source.safetensors" --source "$source" --target "$target" \
    --labels "$out/pseudo.json" -o "$out/round0.safetensors"

# It also remembers the lists that it learned from, so each round passes only its own.
for ((round = 1; round <= ${#sizes[@]}; round++)); do
    model=$out/round$((round - 1)).safetensors
    finish=
    if ((round == ${#sizes[@]})); then finish=--finish; fi

    dacli embed "$target" --model "$model" --no-labels -o "$out/feats.h5"
    dacli query "$out/feats.h5" --budget "${sizes[round - 1]}" |
        dacli label - --truth "$target" -o "$out/round$round.json"
    dacli adapt "$model" --source "$source" --target "$target" \
        --labels "$out/round$round.json" $finish -o "$out/round$round.safetensors"
done

dacli eval "$target" --model "$out/round${#sizes[@]}.safetensors" --json
