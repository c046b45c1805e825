"""The site's Lua as a rule, in a running controller."""
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lab import EXAMPLES, STEWARD, Job, Lab, execute, until

LAB_OPTIONS = ["--nodes", "1"]
SLURM_CONF = "PartitionName=with-sharp"

MODULES = "- {use: lua, directory: modules, timeout: 30s}"


def module(submit="return 0", modify="return 0"):
    return (f"return {{slurm_job_submit = function(job_desc, part_list, uid)\n{submit}\nend,\n"
            f"slurm_job_modify = function(job_desc, job_rec, part_list, uid)\n{modify}\nend}}\n")


def noting(word):
    return module(f"job_desc.comment = (job_desc.comment or '') .. '{word}' return 0")


def test_edits_reach_the_running_job_and_only_their_names_the_log(lab):
    lab.policy(MODULES, modules={"a.lua": module("""
        job_desc.environment.GREETING = job_desc.environment.GREETING .. ' there'
        job_desc.environment.ADDED = 'hush-hush'
        job_desc.script = job_desc.script .. 'echo $ADDED\\n'
        job_desc.nice = slurm.NICE_OFFSET + 7
        return 0""")})
    output = lab.succeed("env GREETING=hello sbatch -W -J edited -o said --wrap 'echo $GREETING'")
    assert lab.succeed("cat said") == "hello there\nhush-hush\n"
    assert Job(lab, output.split()[-1])["Nice"] == "7"
    step, = lab.decision_on("edited")["decision"]["steps"]
    assert [each["field"] for each in step["assignments"]] == [
        "environment.GREETING", "environment.ADDED", "script", "nice"]
    assert "hush-hush" not in (lab.etc / "decisions.jsonl").read_text()


def test_modules_can_be_edited_added_linked_and_removed(lab):
    lab.policy(MODULES, modules={"20-b.lua": noting("b"), "notes.txt": "", ".#20-b.lua": "("},
               available={"a.lua": noting("a")})
    link = lab.etc / "modules/10-a.lua"
    for change, expected in [
        (lambda: link.symlink_to("../available/a.lua"), "ab"),
        (lambda: lab.write("available/a.lua", noting("A")), "Ab"),
        (link.unlink, "b"),
    ]:
        lab.await_log("policy in force", change)
        assert lab.submit()["Comment"] == expected


def test_touching_a_module_has_it_read_its_data_again(lab):
    lab.policy(MODULES, data="old", modules={
        "a.lua": f"local word = io.open('{lab.etc}/data'):read() " + module(
            "job_desc.comment = word return 0")})
    lab.write("data", "new")
    lab.await_log("policy in force", (lab.etc / "modules/a.lua").touch)
    assert lab.submit()["Comment"] == "new"


def test_a_broken_module_or_helper_leaves_the_last_good_ones_over_a_restart(lab):
    lab.write("helper.lua", "return 'one'")
    lab.policy(MODULES, modules={"a.lua": f"local word = dofile('{lab.etc}/helper.lua') " + module(
        "job_desc.comment = word return 0")})
    lab.await_log("policy in force", lambda: lab.write("helper.lua", "return 'two'"))
    saved = lab.directory / "state/steward/last-good-policy"
    until(lambda: "'two'" in saved.read_text())

    assert f"{lab.etc}/helper.lua:2:" in lab.await_log(
        "stays in force", lambda: lab.write("helper.lua", "\nreturn ("))
    assert "b.lua: No such file" in lab.await_log(
        "stays in force", lambda: (lab.etc / "modules/b.lua").symlink_to("gone.lua"))
    lab.restart()
    assert lab.submit()["Comment"] == "two"


@pytest.mark.parametrize("on_error", ["reject", "accept"])
def test_the_controller_survives_whatever_a_module_does(lab, on_error):
    os.mkfifo(lab.etc / f"fifo-{on_error}")
    faults = {
        "error": ("return nil + 1", ":2: attempt to perform arithmetic"),
        "result": ("return true", ":1: slurm_job_submit returned a boolean"),
        "exit": ("os.exit(1)", ":2: called os.exit"),
        "memory": ("local s = 'x' while true do s = s .. s end", ".* out of memory"),
        "loop": ("while true do end", ":2: timed out"),
        "execute": ("os.execute('sleep 987')", ":2: timed out"),
        "popen": ("io.popen('sleep 987'):read('*a')", ":2: timed out"),
        "read": (f"io.open('{lab.etc}/fifo-{on_error}')", ".* timed out"),
    }
    lab.policy(f"""
        - {{use: lua, directory: modules, timeout: 500ms, memory: 4M, on_error: {on_error}}}
        - use: require_account
    """, modules={f"{name}.lua": module(
        f"if job_desc.name == '{name}' then job_desc.comment = 'half' {code} end return 0")
        for name, (code, _) in faults.items()})

    for name, (_, logged) in faults.items():
        if on_error == "reject":
            assert f"rule lua/{name} could not be checked" in lab.refuse(f"-A a -J {name}")
        else:
            assert "--account" in lab.refuse(f"-J {name}")
            assert lab.submit(f"-A a -J {name}")["Comment"] is None
        assert re.search(rf"rule lua/{name} failed on .*: {lab.etc}/modules/{name}.lua{logged}",
                         lab.log())
    lab.submit("-A a")
    until(lambda: lab.run("pgrep -f '^sleep 987'", user=None).returncode == 1)


@pytest.fixture(scope="module")
def bad_module(lab):
    library = lab.etc / "bad_module.so"
    built = execute("cc", "-shared", "-fPIC", "-o", library,
                    Path(__file__).with_name("bad_module.c"))
    assert built.returncode == 0, built.stdout
    return library


def helpers(lab):
    """The lab's steward-lua processes, including those that nobody has collected."""
    controller = (lab.directory / "run/slurmctld.pid").read_text().strip()
    return lab.run(f"pgrep -x -P {controller} steward-lua", user=None).stdout.split()


@pytest.mark.version_sensitive
def test_a_c_module_cannot_harm_the_controller(lab, bad_module):
    lab.policy("- {use: lua, directory: modules, timeout: 2s, suspend_for: 1ms}", modules={
        "a.lua": module(f"local f = package.loadlib('{bad_module}', job_desc.name) "
                        "if f then f() end return 0")})
    before = lab.submit()
    for function, cause in {
        "crash": "a.lua:2: Lua's process crashed with SIGSEGV",
        "leave": "a.lua: Lua's process exited with status 3",
        "hang": "a.lua: timed out",
        "eat_memory": "a.lua:2: Lua's process crashed with SIGSEGV",
        "write_to_steward": "a.lua: a message from Lua's process is too long",
    }.items():
        assert cause in lab.refuse(f"-J {function}")
        lab.submit()
    assert before["JobState"] == "PENDING"
    until(lambda: len(helpers(lab)) == 1, "the old helpers to be gone")


def test_a_module_that_crashes_on_loading_is_a_mistake_in_the_policy(lab, bad_module):
    lab.policy(MODULES, modules={"a.lua": noting("good")})
    crashing = f"package.cpath = '{lab.etc}/?.so'\nrequire 'bad_module'\n" + module()
    cause = "modules/a.lua:2: Lua's process crashed with SIGSEGV"
    assert cause in lab.await_log("stays in force", lambda: lab.write("modules/a.lua", crashing))
    assert lab.submit()["Comment"] == "good"
    checked = execute(STEWARD, "check", "--config", lab.etc / "steward.yaml")
    assert checked.returncode == 1 and cause in checked.stdout


@pytest.mark.several_users
def test_a_stuck_helper_ends_with_the_controller(lab):
    lab.policy(MODULES, modules={"a.lua": module("os.execute('sleep 654') return 0")})
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lab.run, "timeout 5 sbatch --wrap true")
        until(lambda: lab.run("pgrep -f '^sleep 654'", user=None).returncode == 0)
        lab.admin(f"kill -KILL {(lab.directory / 'run/slurmctld.pid').read_text()}")
        until(lambda: lab.run("pgrep -f '^(sleep 654|steward-lua)'", user=None).returncode == 1)
    lab.restart()


def test_a_script_can_go_through_a_long_queue(lab):
    lab.policy(MODULES, modules={"a.lua": module("""
        local count = 0
        for _, job in pairs(job_desc.name == 'count' and slurm.jobs or {}) do
          if job.name == 'many' and job.comment == 'odd' then count = count + 1 end
        end
        job_desc.comment = job_desc.comment or tostring(count)
        return 0""")})
    lab.succeed("sh -c", "for i in $(seq 20); do for c in odd even; do "
                "sbatch -H -J many --comment=$c --wrap true; done; done")
    assert lab.submit("-J count")["Comment"] == "20"


@pytest.mark.several_users
def test_slow_requests_of_some_users_suspend_the_module_only_for_them(lab):
    lab.policy("- {use: lua, directory: modules, timeout: 300ms, suspend_for: 1h}",
               modules={"a.lua": module("while job_desc.name == 'slow' do end return 0")})
    for uid in range(62001, 62005):
        as_user = f"setpriv --reuid {uid} --regid {uid} --clear-groups sbatch -J slow --wrap true"
        refusals = [lab.run(as_user, user=None).stdout for _ in range(4)]
        assert "timed out" in refusals[2] and "is suspended" in refusals[3]
    lab.submit()


def test_a_queue_of_jobs_waits_for_a_hung_module_only_a_few_times(lab):
    lab.policy("- {use: lua, directory: modules, timeout: 200ms, suspend_for: 1h}",
               modules={"a.lua": module("while true do end")})
    seen = len(lab.log())
    with ThreadPoolExecutor(4) as pool:
        refusals = list(pool.map(lambda _: lab.refuse(), range(20)))
    assert sum("is suspended" in text for text in refusals) == 17
    assert len(re.findall("failed on .*timed out", lab.log()[seen:])) == 3
    lab.await_log("policy in force", lambda: lab.write("modules/a.lua", module()))
    lab.submit()


def test_shadow_and_warn(lab):
    files = {"a.lua": noting("a"), "b.lua": module("slurm.log_user('not so') return 2002")}
    lab.policy("- {use: lua, directory: modules, timeout: 30s, mode: shadow}", modules=files)
    job = lab.submit("-J shadowed")
    assert job["Comment"] is None and "not so" not in job.output
    assert "rule lua/b (shadow) would reject job 'shadowed'" in lab.log()
    lab.policy("- {use: lua, directory: modules, timeout: 30s, mode: warn}")
    job = lab.submit()
    assert job["Comment"] == "a" and "warning: not so" in job.output
    until(lambda: lab.statistics()["rules"].get("lua/b", {}).get("rejected", 0) >= 2)


def test_each_record_of_an_update_is_edited_once(lab):
    lab.policy(MODULES, modules={"a.lua": module(modify="""
        if job_desc.comment then job_desc.comment = job_desc.comment .. job_rec.name end
        return 0""")})
    array = lab.submit("--array=1-2")
    tasks = [Job(lab, f"{array.id}_{n}") for n in (1, 2)]
    for task in tasks:
        task.update(f"Name={task.id[-1]}")
    array.update("Comment=task")
    assert [task["Comment"] for task in tasks] == ["task1", "task2"]


@pytest.mark.several_users
def test_a_script_can_refuse_a_release(lab):
    lab.policy(MODULES, modules={"a.lua": module(modify="return uid == 0 and 0 or 2002")})
    job = lab.submit("--begin=now+1day")
    assert "Access/permission denied" in lab.run(f"scontrol release {job.id}").stdout
    lab.admin(f"scontrol release {job.id}")


def test_a_record_kept_from_an_earlier_call_can_be_read(lab):
    lab.policy(MODULES, modules={"a.lua": module(
        "job_desc.comment = tostring(kept and kept.name) return 0", "kept = job_rec return 0")})
    job = lab.submit("-J kept")
    job.update("Comment=x")
    assert lab.submit()["Comment"] == "kept"


def test_the_starter_module(lab):
    lab.policy(f"- {{use: lua, directory: {EXAMPLES}/lua_job_submit_d, timeout: 30s}}")
    assert "Mail cannot go to elsewhere.%s" in lab.refuse("--mail-user=a@elsewhere.%s")
    job = lab.submit("--mail-user=a@example.org --mail-type=END,ARRAY_TASKS")
    assert job["MailType"] == "END" and "one mail for the whole array" in job.output
    assert "lua/cap_mail" in job.refuse_update("MailUser=a@elsewhere")


def test_nvidias_modules_run_unchanged(lab):
    if "STEWARD_NVIDIA" not in os.environ:
        pytest.skip("STEWARD_NVIDIA does not name a checkout of slurm-lua-jobsubmit-framework")
    available = Path(os.environ["STEWARD_NVIDIA"], "lua_job_submit_d/available")
    lab.policy(MODULES, interactive_partitions="debug = 10\n", modules={
        path.name: path.read_text().replace("/etc/slurm", str(lab.etc))
        for path in available.glob("*.lua") if path.stem != "auto_onboard"})
    assert "You forgot to specify which account" in lab.refuse("-p cpu")
    assert "Cannot find GPU specification" in lab.refuse("-A a -p gpu")
    assert "restricted by 10 minutes" in lab.refuse("-A a -p debug -t 11")
    assert "SHARP cannot be used" in lab.refuse("-A a -p cpu --network=sharp")
    # Under their own dispatcher this error lets the job in.
    assert "require_gpu.lua:" in lab.refuse("-A a")
    job = lab.submit("-A a -p with-sharp --gpus=1 --network=sharp -C mig=on")
    assert job["AdminComment"] == '{"network": "sharp"},network=sharp'
    assert job["Features"] == "mig=on&gsp=off"
    job.update("Name=renamed")


def test_check_loads_every_module_and_warns(tmp_path):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/Z.lua").write_text("require 'table'\n" + module("return job_desc.gpus"))
    (tmp_path / "d/a.lua").write_text("return {slurm_job_submit = print}")
    (tmp_path / "steward.yaml").write_text("policy: {rules: [{use: lua, directory: d/}]}")
    result = execute(STEWARD, "check", "--config", "steward.yaml", cwd=tmp_path)
    assert result.returncode == 0
    for line in ("warning: d/Z.lua:3: job_desc.gpus does not exist in Slurm",
                 "warning: d/a.lua has no slurm_job_modify", "warning: Z.lua runs before a.lua",
                 "  lua/Z\n  lua/a\n"):
        assert line in result.stdout
    (tmp_path / "here.lua").touch()
    (tmp_path / "d/b.lua").write_text("\n\nrequire 'here'")
    result = execute(STEWARD, "check", "--config", "steward.yaml", cwd=tmp_path)
    assert result.returncode == 1 and result.stdout.startswith("d/b.lua:3:")


@pytest.mark.several_users
@pytest.mark.version_sensitive
def test_the_stock_route_survives_a_reload_and_fails_closed(tmp_path):
    script = tmp_path / "job_submit.lua"
    script.write_text((EXAMPLES / "job_submit.lua").read_text())
    with Lab("--stock-lua", script, *LAB_OPTIONS) as lab:
        lab.policy("- use: require_account")
        # Slurm's plugin loads the script anew when its time stamp moves on.
        os.utime(script, (0, script.stat().st_mtime + 10))
        assert "--account" in lab.refuse()

        later = script.stat().st_mtime + 10
        script.write_text("slurm.time_str2mins = nil -- as if of an unknown release\n"
                          + script.read_text())
        os.utime(script, (0, later))
        assert "built for another release" in lab.refuse("-A a")
        lab.submit(user=None)


def test_a_function_that_returns_no_value_accepts_and_nil_refuses(lab):
    lab.policy("- {use: lua, file: plain.lua, timeout: 30s}", **{"plain.lua": """
        function slurm_job_submit(job)
          if job.name == "banned" then slurm.log_user("Not that.") return slurm.ESLURM_NO_SUCH end
        end
        function slurm_job_modify() end
    """})
    job = lab.submit()
    job.update("Name=renamed")
    lab.succeed(f"scontrol hold {job.id}")
    assert lab.refuse("-J banned").startswith("sbatch: error: Not that.\n")
