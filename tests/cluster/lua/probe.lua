-- Runs under both plugins of one controller, and writes down all that it can see and set. `names`
-- holds every word that could be a field; the file `orders` says which plugin is to do what.
return function(plugin, directory, names)
  local function show(value)
    if type(value) == "number" then return string.format("%.17g", value) end
    if type(value) == "string" then return string.format("%q", value):gsub("\n", "n") end
    if type(value) ~= "table" then return type(value) == "function" and "function" or tostring(value) end
    local items = {}
    for key, item in pairs(value) do items[#items + 1] = show(key) .. "=" .. show(item) end
    table.sort(items)
    return "{" .. table.concat(items, ",") .. "}"
  end

  local lines
  local function note(name, value)
    if value ~= nil then lines[#lines + 1] = name .. " = " .. show(value) end
  end

  local function dump(title, record)
    for _, name in ipairs(names) do note(title .. "." .. name, record[name]) end
  end

  local function dump_all(title, records)
    local order = {}
    for key, record in pairs(records) do
      order[#order + 1] = key
      dump(title .. "[" .. show(key) .. "]", record)
    end
    note(title .. " in order", table.concat(order, " "))
  end

  local function read(job_desc, job_rec, part_list, uid)
    note("uid", uid)
    dump("job_desc", job_desc)
    for _, name in ipairs { "PROBE", "PROB", "NEW", "HOME" } do
      note("environment." .. name, job_desc.environment[name])
    end
    if job_rec then dump("job_rec", job_rec) end
    dump_all("part_list", part_list)
  end

  local function write(job_desc)
    for round, value in ipairs { "", "a,b", -1, 70000.9, "12", true, "index" } do
      for index, name in ipairs(names) do
        local ok = pcall(function() job_desc[name] = value == "index" and index % 200 + 2 or value end)
        if name ~= "assoc_qos" then -- With no association, reading it crashes Slurm 24.11.5's plugin.
          note(("set %d %s"):format(round, name), not ok and "refused" or job_desc[name])
        end
      end
    end
    job_desc.partition = "cpu"
    job_desc.account = job_desc.default_account or ""
    job_desc.environment.PROBE = "changed"
    job_desc.environment.NEW = 7
  end

  local actions = {}

  function actions.globals()
    for name, value in pairs(slurm) do
      if type(value) ~= "table" then note("slurm." .. name, value) end
    end
    dump_all("jobs", slurm.jobs)
    dump_all("reservations", slurm.reservations)
    for _, time in ipairs { "90", "1-12", "2:30:01", "UNLIMITED", "soon" } do
      note("minutes " .. time, slurm.time_str2mins(time))
    end
    if slurm.get_qos_priority then
      note("priority", { slurm.get_qos_priority("high") })
      note("no priority", { slurm.get_qos_priority("nosuch") })
    end
    if slurm.from_json then
      note("json", slurm.from_json('{"a": [1, 2.5, "x\\n"], "b": {"c": true}}'))
      -- Slurm cannot write a list under Lua 5.1.
      note("json again", slurm.from_json(slurm.to_json { inner = { x = "y" }, n = -3, no = false }))
      note("yaml", slurm.from_yaml("a: [1, x]\nb:\n  c: true\n"))
      note("yaml again", slurm.from_yaml(slurm.to_yaml { inner = { x = "y" } }))
    end
  end

  function actions.libraries()
    note("posix", require("posix").getpasswd(0).name)
    note("lfs", require("lfs").attributes("/", "mode"))
    local pipe = io.popen("echo one; echo two; exit 3")
    note("popen", { io.type(pipe), pipe:read("*l"), pipe:read("*a"), pipe:close() })
    note("closed", { io.type(pipe), (pcall(pipe.read, pipe)) })
    pipe = io.popen("tr a-z A-Z >" .. directory .. "/upper", "w")
    pipe:write("text")
    pipe:close()
    for line in io.lines(directory .. "/upper") do note("piped", line) end
    note("execute", { { os.execute("true") }, { os.execute("exit 3") }, { os.execute() } })
  end

  local function speak()
    slurm.log_user("%d%% of %s\twith \27[1mcolour\27[0m", 5, "this")
    slurm.user_msg("two\n\nparagraphs %s")
    slurm.log_info("probe %s", "info")
    slurm.log_error("probe %s", "error")
    slurm.log_debug4("probe %s", "too quiet")
  end

  local function run(job_desc, job_rec, part_list, uid)
    local file = assert(io.open(directory .. "/orders"))
    local action, actor = file:read("*a"):match("(%S+) (%S+)")
    file:close()
    lines = {}
    local result = slurm.SUCCESS
    if action == "read" then read(job_desc, job_rec, part_list, uid) end
    if actions[action] then actions[action]() end
    if action == "write" and actor == plugin then write(job_desc) end
    if action == "write" and plugin == "stock" then
      -- It comes second, so it sees what either has done, and keeps that from Slurm.
      dump("result", job_desc)
      note("result.environment", { job_desc.environment.PROBE, job_desc.environment.NEW })
      result = slurm.ERROR
    end
    if actor == plugin and (action == "speak" or tonumber(action)) then
      speak()
      result = tonumber(action) or result
    end
    file = assert(io.open(directory .. "/seen-by-" .. plugin, "a"))
    file:write(table.concat(lines, "\n"), "\n")
    file:close()
    return result
  end

  return function(job_desc, part_list, uid) return run(job_desc, nil, part_list, uid) end, run
end
