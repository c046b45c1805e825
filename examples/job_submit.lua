package.cpath = package.cpath .. ";/usr/local/lib/slurm/?.so"
local steward = require "steward" ---@type Module
slurm_job_submit, slurm_job_modify = steward.slurm_job_submit, steward.slurm_job_modify
