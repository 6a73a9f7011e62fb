#!/usr/bin/env bash
# Compresses a long run on a Slurm cluster: slurm.sh INPUT OUTPUT FIRST LAST PARTS [OPTION]...
# The options go to `nrf compress`. Set partitions and time limits through SBATCH_* variables.
set -euo pipefail
export INPUT=$1 OUTPUT=$2 FIRST=$3 LAST=$4 SPAN=$((($4 - $3) / $5 + 1))
export PARTS=$(((LAST - FIRST) / SPAN + 1))
shift 5
mkdir "$OUTPUT.parts"

# The last check passes over what the parts do.
options=("$@")
excluded=()
for ((at = 0; at < ${#options[@]}; at++)); do
  case ${options[at]} in
    --exclude) excluded+=(--exclude "${options[at + 1]}") ;;
    --exclude=*) excluded+=("${options[at]}") ;;
  esac
done

array=$(sbatch --parsable --array="0-$((PARTS - 1))" --cpus-per-task=2 --output="$OUTPUT.parts/%a.log" /dev/stdin "$@" <<'JOB'
#!/bin/sh
part="$OUTPUT.parts/$SLURM_ARRAY_TASK_ID"
start=$((FIRST + SLURM_ARRAY_TASK_ID * SPAN))
end=$((start + SPAN - 1 < LAST ? start + SPAN - 1 : LAST))
nrf compress "$INPUT" -o "$part.nrf" --steps "$start:$end" --threads "$SLURM_CPUS_PER_TASK" "$@" 2>"$part.messages" && exit
cat "$part.messages" >&2
# The solver may have saved nothing in this range.
grep -q "none of the input's steps is in the range" "$part.messages" && touch "$part.empty"
JOB
)

# With afterok, this job would wait for good once a part had failed.
sbatch --dependency="afterany:${array%%;*}" --cpus-per-task=2 --output="$OUTPUT.parts/merge.log" \
  /dev/stdin ${excluded[@]+"${excluded[@]}"} <<'JOB'
#!/bin/sh
set -e
for part in $(seq 0 $((PARTS - 1))); do
  if [ ! -e "$OUTPUT.parts/$part.nrf" ] && [ ! -e "$OUTPUT.parts/$part.empty" ]; then
    echo "part $part failed; see $OUTPUT.parts/$part.log" >&2
    exit 1
  fi
done
nrf merge "$OUTPUT.parts"/*.nrf -o "$OUTPUT"
nrf verify "$OUTPUT" --against "$INPUT" --steps "$FIRST:$LAST" "$@"
JOB
