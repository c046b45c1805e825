"""One script under Steward and under Slurm's Lua plugin, in the same controller."""
import re
import time
from pathlib import Path

import pytest

from lab import STEWARD, Lab, execute, slurm_release, until

pytestmark = pytest.mark.version_sensitive

PROBE = Path(__file__).parent / "lua" / "probe.lua"

SLURM_CONF = """
    Licenses=tool:4
    PartitionName=physics AllowGroups=physics DefMemPerCPU=100 MaxMemPerNode=4000 MaxNodes=3 \\
        MinNodes=1 PriorityTier=4 AllowAccounts=physics TRESBillingWeights=CPU=2 Alternate=cpu
    PartitionName=chemistry AllowGroups=chemistry
    PartitionName=roots RootOnly=YES
    PartitionName=users DisableRootJobs=YES Hidden=YES OverSubscribe=FORCE:2 DefMemPerNode=500 \\
        MaxMemPerCPU=900 DenyQos=normal DenyAccounts=admin MaxCPUsPerNode=6 State=DRAIN
"""

RICH = ("-p cpu,gpu -J probe -N1-2 -n2 -c2 -t 30 --time-min=5 --mem-per-cpu=100 --gpus=2 "
        "-C gsp=on --comment 'a \"b\"' -L tool --nice=5 --mail-type=END --mail-user=x -x n4 "
        "--switches=1@2 --network=x --deadline=now+9days --exclusive --wckey=w")

SUBMISSIONS = [
    "sbatch -H --wrap true",
    f"env PROBE=1=2 sbatch -H {RICH} -a 1-3 -o out -e err --requeue /usr/bin/ldd one 'and two'",
    "sbatch -H --wrap true --mem=1G --gres=gpu:a100:1 -S1 --begin=now+1hour : -p cpu -n2",
    f"srun --test-only {RICH} true",
    "srun --ntasks-per-gpu=1 -n1 true",
    "salloc --no-shell -H -I -p express",
]

UPDATES = ["update JobId={} TimeLimit=9 Partition=cpu Name=x", "hold {}",
           "update JobId={} MinMemoryCPU=50 Nice=7 Comment= NumNodes=1-2"]

# Slurm shows these only to its own Lua plugin.
UNSEEN = r'reservations\[.*\]\.(assoc_list|flags_set_node) '
if slurm_release() < (23, 2):
    UNSEEN += r'|reservations\["part"\]\.full_nodes '


def words_in_stock_plugin(lab):
    """Possible field names, independent of our tables. The linker merges string suffixes."""
    directories = re.search(r"PluginDir=(.*)", (lab.directory / "etc/slurm.conf").read_text())[1]
    binary = Path(directories.split(":")[-1], "job_submit_lua.so").read_bytes()
    words = re.findall(rb"[a-z0-9_]{3,}(?=\0)", binary)
    return sorted({word[n:].decode() for word in words for n in range(len(word) - 2)
                   if len(word) - n < 24 and word[n:n + 1].isalpha()})


@pytest.fixture(scope="module")
def lab():
    with Lab("--accounting", slurm_conf=SLURM_CONF) as lab:
        lab.write("probe.lua", PROBE.read_text())
        names = ",".join(f'"{word}"' for word in words_in_stock_plugin(lab))
        for plugin, path in (("ours", "ours.lua"), ("stock", "lab/etc/job_submit.lua")):
            lab.write(path, "slurm_job_submit, slurm_job_modify = "
                      f"dofile('{lab.etc}/probe.lua')('{plugin}', '{lab.etc}', {{{names}}})")
        lab.write("orders", "nothing -")
        lab.policy("- {use: lua, file: ours.lua, timeout: 30s}")
        conf = lab.directory / "etc/slurm.conf"
        conf.write_text(conf.read_text().replace("Plugins=steward", "Plugins=steward,lua"))
        lab.admin("sacctmgr -i add qos high priority=70")
        lab.admin("sacctmgr -i modify account physics set qos+=high defaultqos=high")
        lab.restart()
        yield lab


def observe(lab, orders, command, **options):
    """What the command printed, and what the script saw under each plugin."""
    files = [lab.etc / f"seen-by-{plugin}" for plugin in ("ours", "stock")]
    for file in files:
        file.write_text("")
        file.chmod(0o666)  # Under explain the script runs as the user.
    lab.write("orders", orders)
    output = lab.run(command, **options).stdout
    lab.write("orders", "nothing -")
    return output, *({line for line in file.read_text().splitlines() if line} for file in files)


@pytest.mark.parametrize("user", ["default", None], ids=["user", "root"])
@pytest.mark.parametrize("command", SUBMISSIONS)
def test_a_submission_reads_the_same(lab, command, user):
    output, ours, stock = observe(lab, "read -", command, user=user)
    assert len(stock) > 100, output
    assert ours == stock


@pytest.mark.parametrize("user", ["default", None], ids=["user", "root"])
@pytest.mark.parametrize("change", UPDATES)
def test_an_update_reads_the_same(lab, change, user):
    job = lab.submit(RICH)
    output, ours, stock = observe(lab, "read -", "scontrol " + change.format(job.id), user=user)
    assert f"job_rec.job_id = {job.id}" in stock, output
    assert ours == stock


# What differs from one run of a client to the next, or only a scheduler can know.
UNFORESEEN = (r"job_desc\.(begin_time|end_time)|job_rec\.(job_id|submit_time|priority|best_switch"
              r"|gres_req|tres_req_str|tres_fmt_req_str|site_factor|array_task_cnt|array_job_id"
              r"|sluid|original_sluid|std_out(?= = .slurm-))")


def observe_explain(lab, arguments):
    output, seen, _ = observe(lab, "read -", f"steward explain {arguments}")
    assert "Accepted" in output
    return seen


def predictable(lines):
    return sorted(line for line in lines if not re.match(f"({UNFORESEEN}) ", line))


@pytest.mark.parametrize("command", SUBMISSIONS)
def test_explain_shows_a_script_the_same_submission(lab, command):
    command = command.replace("env PROBE=1=2 ", "")
    _, real, _ = observe(lab, "read -", command)
    assert predictable(observe_explain(lab, f"-- {command}") ^ real) == []


@pytest.mark.parametrize("change", ["TimeLimit=9 Partition=cpu", "Nice=7 Comment= NumNodes=2"])
@pytest.mark.parametrize("options", [RICH, "", "-p debug -N2 --mem=1G --gres=gpu:1 -o out"])
def test_explain_shows_a_script_the_same_update(lab, options, change):
    job = lab.submit(options)
    _, real, _ = observe(lab, "read -", f"scontrol update JobId={job.id} {change}")
    command = f"-- sbatch --hold --wrap true {options}"
    submission = observe_explain(lab, command)
    explained = observe_explain(lab, f"--update '{change}' {command}")
    assert predictable(explained ^ (real | submission)) == []


@pytest.mark.several_users
def test_the_association_is_seen(lab):
    _, ours, _ = observe(lab, "read -", SUBMISSIONS[0])
    assert {'job_desc.default_account = "physics"', 'job_desc.default_qos = "high"'} <= ours


@pytest.mark.parametrize("command", [*SUBMISSIONS[:2], *SUBMISSIONS[4:], "scontrol " + UPDATES[0]])
def test_every_field_is_set_the_same(lab, command):
    command = command.format(lab.submit().id).replace("--deadline=now+9days", "")
    _, trace, result = observe(lab, "write ours", command)
    _, _, expected = observe(lab, "write stock", command)
    assert len(expected) > 400
    differences = (trace | result) ^ expected
    # 22.05 cannot read this field back. An update does not use it, so we keep a mark there.
    if slurm_release() < (23, 2) or command.startswith("scontrol"):
        differences = {line for line in differences if "selinux_context" not in line}
    assert differences == set()


def test_the_slurm_table_holds_all_that_the_stock_one_does(lab):
    lab.admin("scontrol create reservation ReservationName=whole Start=now+5days Duration=60 "
              "Nodes=n[3-4] Accounts=physics Flags=maint Licenses=tool")
    until(lambda: "created" in lab.run(
        "scontrol create reservation ReservationName=part Start=now+6days Duration=30 Nodes=n2 "
        "CoreCnt=2 Users=root PartitionName=cpu Flags=ignore_jobs", user=None).stdout)
    lab.submit("-a 1-5")
    # Both plugins list jobs and reservations anew only when the second of the last change moves.
    second = int(time.time())
    until(lambda: int(time.time()) > second + 1)
    lab.admin("scontrol update ReservationName=whole Flags+=ignore_jobs")
    lab.submit()
    output, ours, stock = observe(lab, "globals -", SUBMISSIONS[0])
    assert {"slurm.SUCCESS = 0", 'reservations["whole"].node_cnt = 2'} <= stock, output
    assert any(line.endswith(".array_task_cnt = 5") for line in stock)
    ours, stock = ({line for line in each if not re.match(UNSEEN, line)} for each in (ours, stock))
    assert stock - ours == set()
    assert {line for line in ours - stock if re.match(r"jobs|reserv|slurm\.ESLURM", line)} == set()


def test_c_modules_and_commands_work_the_same(lab):
    output, ours, stock = observe(lab, "libraries -", SUBMISSIONS[0])
    assert {'posix = "root"', 'lfs = "directory"', 'piped = "TEXT"'} <= stock, output
    assert ours == stock


@pytest.mark.parametrize("action", ["speak", "-1", "2002", "2051", "1"])
@pytest.mark.parametrize("command", ["sbatch -H --wrap true", "srun -Q true", "salloc -Q true",
                                     "scontrol update JobId={} Name=y"])
def test_messages_and_codes_reach_the_user_the_same(lab, action, command):
    command = command.format(lab.submit().id)
    results = []
    for plugin in ("ours", "stock"):
        seen = len(lab.log())
        output = observe(lab, f"{action} {plugin}", command)[0]
        results.append((re.sub(r"batch job \d+", "", output),
                        re.findall(r"\] ((?:error: )?lua: .*)", lab.log()[seen:])))
    assert results[0] == results[1]
    assert results[0][1] == ["lua: probe info", "error: lua: probe error"]


def test_check_knows_every_field_that_the_stock_plugin_shows(lab):
    job = lab.submit(RICH)
    seen = observe(lab, "read -", f"scontrol hold {job.id}")[2]
    seen |= observe(lab, "read -", SUBMISSIONS[1])[2]
    fields = {line.split(" = ")[0] for line in seen if line.startswith(("job_desc.", "job_rec."))}
    lab.write("all.lua", f"function slurm_job_submit() print({', '.join(fields)}) end "
              "function slurm_job_modify() return job_rec.nosuch end")
    lab.write("all.yaml", "policy: {rules: [{use: lua, file: all.lua}]}")
    output = execute(STEWARD, "check", "--config", lab.etc / "all.yaml").stdout
    assert re.findall(r"warning: \S+ (\S+)", output) == ["job_rec.nosuch"]
