#!/usr/bin/env bash
# Compresses a long run on a Slurm cluster: slurm.sh INPUT OUTPUT FIRST LAST PARTS [OPTION]...
# The options go to `nrf compress`. Set partitions and time limits through SBATCH_* variables.
set -euo pipefail
export INPUT=$1 OUTPUT=$2 FIRST=$3 SPAN=$((($4 - $3) / $5 + 1))
parts=$5
shift 5
mkdir "$OUTPUT.parts"

array=$(sbatch --parsable --array="0-$((parts - 1))" --cpus-per-task=2 --output="$OUTPUT.parts/%a.log" /dev/stdin "$@" <<'JOB'
#!/bin/sh
start=$((FIRST + SLURM_ARRAY_TASK_ID * SPAN))
exec nrf compress "$INPUT" -o "$OUTPUT.parts/$SLURM_ARRAY_TASK_ID.nrf" \
    --steps "$start:$((start + SPAN - 1))" --threads "$SLURM_CPUS_PER_TASK" "$@"
JOB
)

sbatch --dependency="afterok:${array%%;*}" --cpus-per-task=2 --output="$OUTPUT.parts/merge.log" <<'JOB'
#!/bin/sh
nrf merge "$OUTPUT.parts"/*.nrf -o "$OUTPUT" && nrf verify "$OUTPUT" --against "$INPUT"
JOB
