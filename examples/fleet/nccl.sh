#!/bin/bash
# Runs all_reduce_perf from NVIDIA's nccl-tests on all GPUs. Its score is the bus bandwidth.
# Exits with 1 if the node fails, and with 2 if the test cannot run.

report() {
  scontrol update JobId="$SLURM_JOB_ID" Comment="$2"
  exit "$1"
}

program=/opt/nccl-tests/build/all_reduce_perf
[[ -x $program ]] || report 2 "there is no $program"

output=$("$program" -b 1G -e 1G -g "$SLURM_GPUS_ON_NODE" 2>&1)
status=$?
logger --tag steward-nccl <<<"$output"

((status != 127)) || report 2 "$(tail -n 1 <<<"$output")"
((status == 0)) || report 1 "$(grep -m 1 -E 'FAILED|failure' <<<"$output")"
report 0 "$(awk '/Avg bus bandwidth/ { print $6 }' <<<"$output") GB/s"
