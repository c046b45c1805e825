#!/bin/bash
# Runs level 2 of NVIDIA's DCGM diagnostics, which needs nv-hostengine on the node.
# Exits with 1 if the node fails, and with 2 if the test cannot run.

report() {
  scontrol update JobId="$SLURM_JOB_ID" Comment="$2"
  exit "$1"
}

output=$(dcgmi diag --run 2 2>&1)
status=$?
logger --tag steward-dcgm <<<"$output"

# Each test is a row such as `| PCIe | Fail - GPU: 3 |`.
failed=$(grep -m 1 -E '[|] +Fail' <<<"$output" | tr -s '| ' ' ')
[[ -z $failed ]] || report 1 "$failed"
((status == 0)) || report 2 "$(tail -n 1 <<<"$output")"
report 0 "no test has failed"
