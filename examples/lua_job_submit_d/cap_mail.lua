-- A starter module: keeps a job array from sending a mail for each of its tasks, and refuses mail to
-- addresses outside the site. Copy it, and keep its structure.
--
--   - use: lua
--     directory: lua_job_submit_d

local DOMAIN = "example.org"
local MAIL_ARRAY_TASKS = 512 -- a bit of mail_type

---@param address string? nil if the user gave none; without an @ it is a local name
---@return number
local function check_address(address)
  for domain in (address or ""):gmatch("@([^,]*)") do
    if domain:lower() ~= DOMAIN then
      -- The user's text goes in as an argument, never as the format.
      slurm.log_user("Mail cannot go to %s. Use --mail-user=NAME@%s.", domain, DOMAIN)
      return slurm.ESLURM_ACCESS_DENIED
    end
  end
  return slurm.SUCCESS
end

---@param job_desc JobDesc
local function drop_mail_per_task(job_desc)
  -- An unset number is not nil but one of slurm.NO_VAL, NO_VAL16 and NO_VAL64.
  local mail = job_desc.mail_type
  if mail ~= slurm.NO_VAL16 and mail % (2 * MAIL_ARRAY_TASKS) >= MAIL_ARRAY_TASKS then
    job_desc.mail_type = mail - MAIL_ARRAY_TASKS
    slurm.log_user("You will get one mail for the whole array, not one for each task.")
  end
end

---@param job_desc JobDesc
---@return number
local function judge(job_desc)
  drop_mail_per_task(job_desc)
  return check_address(job_desc.mail_user)
end

---@type Module
return {
  -- (job_desc, part_list, submit_uid)
  slurm_job_submit = judge,
  -- (job_desc, job_rec, part_list, modify_uid), where job_desc holds only what is being changed.
  -- Without this, `scontrol update` could bypass the check.
  slurm_job_modify = judge,
}
