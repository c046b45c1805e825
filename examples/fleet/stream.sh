#!/bin/bash
# Runs STREAM on all cores. Its score is the memory bandwidth of the Triad kernel.
# Build STREAM with OpenMP, and with arrays of at least four times the size of the caches.
# Exits with 1 if the node fails, and with 2 if the test cannot run.

report() {
  scontrol update JobId="$SLURM_JOB_ID" Comment="$2"
  exit "$1"
}

program=/opt/stream/stream
[[ -x $program ]] || report 2 "there is no $program"

output=$(OMP_NUM_THREADS=$SLURM_CPUS_ON_NODE OMP_PROC_BIND=spread "$program" 2>&1)
logger --tag steward-stream <<<"$output"

[[ $output != *"Failed Validation"* ]] || report 1 "STREAM has computed wrong values"
[[ $output == *"Solution Validates"* ]] || report 2 "$(tail -n 1 <<<"$output")"
report 0 "$(awk '/^Triad:/ { print $2 }' <<<"$output") MB/s"
