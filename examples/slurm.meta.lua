---@meta
-- Types for lua-language-server, for editors and for `./dev lint`.

---Slurm's fields by name. Text is nil when unset; a number is then one of the NO_VAL constants.
---@alias JobDesc table<string, any>
---@alias JobRec table<string, any>
---@alias PartList table<string, table<string, any>>

---@class Module
---@field slurm_job_submit? fun(job_desc: JobDesc, part_list: PartList, submit_uid: number): number
---@field slurm_job_modify? fun(job_desc: JobDesc, job_rec: JobRec, part_list: PartList, uid: number): number

---@class Slurm
---@field jobs table<string, JobRec>
---@field reservations table<string, table<string, any>>
---@field log_user fun(format: string, ...: any)
---@field log_info fun(format: string, ...: any)
---@field log_error fun(format: string, ...: any)
---@field [string] any
slurm = {}
