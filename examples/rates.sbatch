#!/bin/sh
#SBATCH --array=1-8
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
# A shard of a corpus for each task: sbatch rates.sbatch CORPUS OUT
# Run `vh models fetch` first where there is a network. Afterwards: cat OUT/rates-*.jsonl
set -eu
vh rate --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" --threads "$SLURM_CPUS_PER_TASK" \
    --skip-existing -o "$2/rates-$SLURM_ARRAY_TASK_ID.jsonl" -- "$1"
