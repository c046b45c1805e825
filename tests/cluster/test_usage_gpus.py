"""steward-agent with a stand-in for NVML, on Slurm's real allocation of GPUs."""
import os
import re
import stat

import pytest
from pytest import approx

from billing import fetch, spare_port
from lab import ROOT, execute, until
from mail import fields_of
from usage import HERE, MIB, PEERS, Site, cgroup_lab, compiled, needs_cgroups, needs_peers

pytestmark = needs_cgroups

# Slurm's order is not that of the minor numbers, and NVML's is a third one.
GRES_CONF = """AutoDetect=off
NodeName=n1 Name=gpu Type=a100 File={0}/nvidia[2-3] Cores=0-3 Flags=nvidia_gpu_env
NodeName=n1 Name=gpu Type=a100 File={0}/nvidia[0-1] Cores=4-7 Flags=nvidia_gpu_env
NodeName=n2 Name=gpu Type=a100 MultipleFiles={0}/nvidia4,{0}/cap21,{0}/cap22
NodeName=n2 Name=gpu Type=a100 MultipleFiles={0}/nvidia4,{0}/cap30,{0}/cap31
NodeName=n2 Name=gpu Type=a100 MultipleFiles={0}/nvidia5,{0}/cap48,{0}/cap49
NodeName=n2 Name=gpu Type=a100 MultipleFiles={0}/nvidia5,{0}/cap57,{0}/cap58
Name=shard Count=8
"""
MIG_MINORS = """config 1
gpu4/gi2/access 21
gpu4/gi2/ci0/access 22
gpu4/gi3/access 30
gpu4/gi3/ci0/access 31
gpu5/gi5/access 48
gpu5/gi6/access 57
"""
NO_DRIVER = 60
GPUS = {1: "old 10 1000", 3: "new 60 3000", 0: "old 0 0", 2: "old 40 2000"}
MIG = "4 new 0 0\n2 mig 20 100\n3 mig 0 200\n5 old 0 0\n5 mig 70 300\n6 mig 70 400\n"


def add_devices(lab):
    devices = lab.directory / "dev"
    for name in set(re.findall(r"cap\d+", GRES_CONF)) | {f"nvidia{minor}" for minor in range(6)}:
        os.mknod(devices / name, stat.S_IFCHR, os.makedev(NO_DRIVER, int(re.sub(r"\D", "", name))))
        (devices / name).chmod(0o666)
    (lab.directory / "etc/gres.conf").write_text(GRES_CONF.format(devices))
    lab.admin("mount -t tmpfs none /proc/driver")
    lab.succeed("sh -c", "mkdir /proc/driver/nvidia-caps; "
                f"echo '{MIG_MINORS}' >/proc/driver/nvidia-caps/mig-minors", user=None)
    compiled("busy_nvml.cpp", lab.etc / "libnvidia-ml.so.1", "-shared", "-fPIC", "-std=c++20")


@pytest.fixture(scope="module")
def lab():
    with cgroup_lab(prepare=add_devices, constrains_devices=True) as started:
        yield started


def set_gpus(lab, changes=None):
    lines = [f"{minor} {state}\n" for minor, state in (GPUS | (changes or {})).items()]
    lab.write("gpus", "".join(lines) + MIG)


def gpu_site(lab, usage="", **options):
    set_gpus(lab)
    return Site(lab, usage, agent_env=[f"LD_LIBRARY_PATH={lab.etc}", f"GPU_STATE={lab.etc}/gpus"],
                **options)


@pytest.fixture
def site(lab):
    with gpu_site(lab, "jobstats_comment: true") as started:
        yield started


def gpus_of(info):
    return {gpu["id"]: gpu for gpu in info["measurement"]["gpus"]}


@pytest.mark.version_sensitive
def test_a_job_gets_the_figures_of_its_own_devices(lab, site):
    # The kernel tells each job which devices it may open.
    script = (f"cd {lab.directory}/dev; for n in 0 1 2 3; do cat nvidia$n 2>&1 | grep -q permitted "
              "|| printf $n; done; sleep 6")
    (lab.etc / "out").mkdir()
    (lab.etc / "out").chmod(0o777)
    jobs = [site.submit(f"-w n1 --gpus=2 --gres-flags=enforce-binding -o {lab.etc}/out/%j", script)
            for _ in range(2)]
    infos = {"".join(sorted(gpus_of(info))): info for info in map(site.recorded, jobs)}
    assert {(lab.etc / "out" / info["job"]).read_text(): minors
            for minors, info in infos.items()} == {"01": "01", "23": "23"}
    old, new = gpus_of(infos["23"])["2"], gpus_of(infos["23"])["3"]
    assert (old["busy"], old["busy_peak"], old["sm"]) == (approx(0.4, abs=0.01), 1, None)
    assert [new["busy"], new["sm"], new["tensor"]] == approx([0.6, 0.3, 0.15], abs=0.01)
    assert (old["memory_used"], new["memory_used"]) == (2000 * MIB, 3000 * MIB)
    assert new["joules"] == approx(100 * infos["23"]["measurement"]["seconds"], rel=0.3)
    assert infos["01"]["measurement"]["all_gpus"]["idle"] == 1

    job = infos["23"]["job"]
    assert fields_of(lab.succeed(f"jobinfo {job}"))["GPU efficiency"].startswith("50.0")
    middle = site.series(job)[8]
    assert (middle["gpu_percent"], middle["gpu_percent:n1:3"]) == ("50", "60")
    assert site.usage("--by job --sort gpus")[0]["job"] == infos["01"]["job"]


@pytest.mark.version_sensitive
def test_mig_instances_are_measured_or_marked_unknown(lab, site):
    if "cap21," not in lab.admin("slurmd -G -N n2"):
        pytest.skip("MultipleFiles without AutoDetect is new in Slurm after this release")
    job = site.submit("-w n2 --gpus=4", "sleep 4")
    info = site.recorded(job)
    assert {name: (gpu["busy"] and round(gpu["busy"], 2), gpu["memory_used"] // MIB, gpu["joules"])
            for name, gpu in gpus_of(info).items()} == {
        "4/2": (0.2, 100, None), "4/3": (0, 200, None),
        "5/5": (None, 300, None), "5/6": (None, 400, None)}
    assert "n2:5/5 use not known" in lab.succeed(f"jobinfo {job}")
    assert site.usage()[0]["unused_gpu_hours"] == 0


def share_one_gpu(lab, site):
    """Returns two jobs with their process ids. Other jobs hold the rest of the node's GPUs."""
    site.measured(site.submit("-w n1 --gpus=3", "sleep 600"))
    jobs = {}
    for _ in range(2):
        job = site.submit("-w n1 --gres=shard:1", "exec load sleep 600 job $SLURM_JOB_ID")
        site.measured(job, gpus_of)
        jobs[job] = until(lambda: lab.run(f"pgrep -f 'load sleep 600 job {job}$'",
                                          user=None).stdout.strip())
    [minor] = gpus_of(site.measured(job, gpus_of))
    return jobs, int(minor)


def latest_busy(site, job):
    return site.lab.run(f"jobinfo --series {job}").returncode == 0 and [
        row["gpu_percent"] for row in site.series(job)[-6:-3]]


@pytest.mark.version_sensitive
def test_a_shared_gpu_is_divided_by_process_and_an_mps_server_makes_it_unknown(lab, site):
    jobs, minor = share_one_gpu(lab, site)
    (one, its_pid), (other, other_pid) = jobs.items()
    set_gpus(lab, {minor: f"new 90 9000 {its_pid} 70 5000 {other_pid} 20 4000"})
    until(lambda: latest_busy(site, one) == ["70"] * 3 and latest_busy(site, other) == ["20"] * 3)
    gpu = gpus_of(site.info(other))[str(minor)]
    assert gpu["shared"] and gpu["memory_used"] == 4000 * MIB
    assert gpus_of(site.info(one))[str(minor)]["joules"] is None

    set_gpus(lab, {minor: f"new 90 9000 {its_pid} 0 5000 {other_pid} 0 4000 1 90 30"})
    until(lambda: latest_busy(site, one) == [""] * 3 == latest_busy(site, other))


def test_a_hung_gpu_stops_neither_the_other_figures_nor_a_job(lab, site):
    set_gpus(lab, {0: "hung 0 0"})
    job = site.submit("-w n1 --gpus=1", "load cpu 1")
    info = site.recorded(job)
    assert info["cpu_seconds"] == approx(1, rel=0.03) and info["measurement"]["all_gpus"] is None
    assert site.agents["n1"].stop() == 0


def test_only_idle_gpus_with_fresh_figures_count_as_idle(lab):
    with gpu_site(lab, "actions: [{idle: gpus, warn_after: 3s, cancel_after: 6s, mode: shadow}]",
                  nodes=["n1"]) as site:
        set_gpus(lab, {minor: "old 0 0" for minor in GPUS} | {3: "old 1 0"})
        jobs = [site.submit("-w n1 --gpus=2 --gres-flags=enforce-binding", "sleep 600")
                for _ in range(2)]
        idle, working = sorted(jobs, key=lambda job: "3" in gpus_of(site.measured(job, gpus_of)))
        site.books.daemon.await_log(f"idle_gpus would cancel job {idle} ")
        assert f"job {working} " not in site.books.daemon.log()
        assert lab.admin(f"squeue -h -o %T -j {idle}").strip() == "RUNNING"


def test_prometheus_gets_jobstats_names_for_gpus(lab):
    port = spare_port(lab)
    with gpu_site(lab, f"listen: 127.0.0.1:{port}", nodes=["n1"]) as site:
        job = site.submit("-w n1 --gpus=4", "sleep 600")
        site.measured(job, lambda info: len(gpus_of(info)) == 4)
        wanted = rf'nvidia_gpu_duty_cycle\{{jobid="{job}",minor_number="3",uuid="GPU-1",.*\}} 60\n'
        until(lambda: re.search(wanted, fetch(lab, port, "/metrics")[1]))


@needs_peers
def test_reportseff_shows_the_gpus(lab, site):
    job = site.submit("-w n1 --gpus=4", "sleep 3")
    site.recorded(job)
    shown = lab.admin(f"{PEERS}/bin/reportseff --no-color --parsable --format JobID,GPUEff {job}")
    assert float(shown.split("|")[-1].strip("%\n")) == approx((10 + 60 + 0 + 40) / 4, abs=0.2)


@needs_peers
def test_our_structs_and_functions_are_those_of_nvidias_header(tmp_path):
    [header] = PEERS.glob("targets/*/include/nvml.h")
    source = "".join((ROOT / "src/node" / name).read_text()
                     for name in ("usage/gpu_reader.cpp", "health/gpu_probe.cpp"))
    functions = set(re.findall(r'"(nvml\w+)"', source))
    uses = tmp_path / "uses.h"
    uses.write_text("".join(f"using Has_{name} = decltype(&{name});\n" for name in functions))
    result = execute("c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/src", "-include", header,
                     "-include", uses, HERE / "nvml_layout.cpp")
    assert result.returncode == 0 and len(functions) > 15, result.stdout
