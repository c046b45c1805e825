"""Edits to steward.yaml under a running controller, and `steward check`."""
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import STEWARD, Lab, execute, until

LAB_OPTIONS = ["--nodes", "1"]
GPU_ONLY = "- {use: require_gpu, when: {partition: normal}}"
BROKEN = "policy:\n  rules:\n    - use: require_gpu\n      exept: {partition: cpu}\n"


def test_an_edit_to_a_named_file_takes_effect(lab):
    lab.policy("- use: restrict_interactive", interactive_partitions="debug = -\n")
    lab.submit("-p cpu")
    with open(lab.etc / "interactive_partitions", "a") as file:
        lab.await_log("policy in force", lambda: print("cpu = -", file=file, flush=True))
    assert "interactive work" in lab.refuse("-p cpu")


def test_files_saved_on_windows_read_the_same(lab):
    lab.write("list", b"\xef\xbb\xbfgpu\t=\t-  \r\ncpu = 10")
    config = b"\xef\xbb\xbfpolicy: \r\n  rules:\r\n  - use: restrict_interactive \r\n    file: list"
    lab.await_log("policy in force", lambda: lab.write("steward.yaml", config))
    assert "interactive work" in lab.refuse("-p gpu")
    assert "at most 10 minutes" in lab.refuse("-p cpu -t 11")


def test_a_broken_edit_leaves_the_last_good_policy_even_over_a_restart(lab):
    lab.policy("- use: gpu_features\n- use: restrict_interactive", interactive_partitions="cpu=-")
    lab.write("interactive_partitions", "gpu = -")
    logged = lab.await_log("last good policy stays", lambda: lab.write("steward.yaml", BROKEN))
    error = f"{lab.etc}/steward.yaml:4: unknown key 'exept'; did you mean 'except'?"
    assert error in logged
    checked = lab.run("steward check", user=None)
    assert (checked.returncode, checked.stdout) == (1, error + "\n")
    assert "interactive work" in lab.refuse("-p cpu")

    (lab.etc / "interactive_partitions").unlink()
    lab.restart()
    assert "interactive work" in lab.refuse("-p cpu")
    lab.submit("-p gpu")
    until(lambda: lab.statistics()["policy"] == "last_good")

    (lab.etc / "sharp-disabled").touch()
    until(lambda: "switched off" in lab.run(
        "sbatch -H -p interactive --network=sharp --wrap true").stdout)


def test_a_section_of_a_later_release_is_reported_only_by_check(lab):
    config = f"policy:\n  rules:\n  {GPU_ONLY}\nweather: {{units: metric}}\n"
    lab.policy("[]")
    lab.await_log("policy in force: 1 rule", lambda: lab.write("steward.yaml", config))
    assert "GPU jobs" in lab.refuse()
    checked = lab.run("steward check", user=None)
    assert checked.returncode == 1 and "steward.yaml:4: unknown key 'weather'" in checked.stdout


@pytest.mark.parametrize("config, error", [
    (b"polcy: {rules: []}", ":1: unknown key 'polcy'; did you mean 'policy'?"),
    ("policy: {rules: []}".encode("utf-16"), ":1: a NUL byte, so the file is UTF-16"),
], ids=["misspelled", "utf-16"])
def test_an_unreadable_section_leaves_the_last_good_policy(lab, config, error):
    lab.policy(GPU_ONLY)
    assert error in lab.await_log("last good policy stays",
                                  lambda: lab.write("steward.yaml", config))
    assert "GPU jobs" in lab.refuse()


def test_a_deleted_configuration_is_a_broken_one(lab):
    lab.policy(GPU_ONLY)
    lab.await_log("last good policy stays", (lab.etc / "steward.yaml").unlink)
    assert "GPU jobs" in lab.refuse()


def test_a_file_that_a_full_disk_leaves_empty_is_a_broken_one(lab):
    lab.policy(GPU_ONLY)
    logged = lab.await_log("last good policy stays", lambda: lab.write("steward.yaml", ""))
    assert "steward.yaml:1: the file is empty" in logged
    assert lab.run("steward check", user=None).returncode == 1
    assert "GPU jobs" in lab.refuse()
    lab.policy("[]")
    lab.submit()


@pytest.mark.several_users
@pytest.mark.version_sensitive
def test_only_the_controller_in_charge_writes_its_state():
    primary = "policy: {rules: [{use: require_account, name: of-primary}]}"
    backup = "policy: {rules: [{use: require_gpu, name: of-backup}]}"
    # During a takeover, Slurm may sleep for a third or a half of SlurmctldTimeout.
    with Lab(*LAB_OPTIONS, config=primary, backup_config=backup,
             slurm_conf="SlurmctldTimeout=15") as lab:
        saved = lab.directory / "state" / "steward" / "last-good-policy"
        lab.refuse()
        until(lambda: saved.exists() and "of-primary" in lab.statistics()["rules"])
        for edition in range(3):  # An edit takes longer than saving the one before would.
            lab.await_log("policy in force", lambda: lab.write(
                "backup.yaml", f"{backup} # {edition}"), "slurmctld-backup")
        assert "of-primary" in saved.read_text() and "of-primary" in lab.statistics()["rules"]
        lab.take_over()
        assert "GPU jobs" in lab.refuse("-A a")
        until(lambda: "of-backup" in saved.read_text() and "of-backup" in lab.statistics()["rules"])
        lab.hand_back()
        lab.refuse()
        until(lambda: "of-primary" in saved.read_text()
              and "of-primary" in lab.statistics()["rules"])


@pytest.mark.several_users
def test_with_no_good_policy_only_root_gets_in():
    with Lab(*LAB_OPTIONS, config=BROKEN) as lab:
        assert "submit policy could not be loaded" in lab.refuse()
        lab.submit(user=None).update("Name=renamed", user=None)
        assert lab.statistics()["policy"] == "none"
        lab.policy("- use: require_account")
        lab.submit("-A a")


def test_no_job_bypasses_the_policy_during_restarts_reconfigures_and_edits(lab):
    lab.policy(GPU_ONLY)
    stop = lab.etc / "stop"
    loop = f"while [ ! -e {stop} ]; do sbatch -H --wrap true; done"
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(lab.run, "bash -c", loop) for _ in range(3)]
        try:
            for _ in range(2):
                lab.restart()
                lab.await_log("rule require_gpu rejected", lambda: None)
                lab.admin("scontrol reconfigure")
                lab.await_log("rule require_gpu rejected", lambda: None)
                lab.policy(GPU_ONLY)
        finally:
            stop.touch()
    output = "".join(client.result().stdout for client in clients)
    assert "Submitted" not in output and "GPU jobs" in output


@pytest.mark.version_sensitive
def test_the_plugin_can_be_switched_off_and_on_by_a_reconfigure(lab):
    lab.policy(GPU_ONLY)
    slurm_conf = lab.directory / "etc" / "slurm.conf"
    original = slurm_conf.read_text()
    for text, accepted in [(original.replace("JobSubmitPlugins=", "#"), True),
                           (original, False)]:
        slurm_conf.write_text(text)
        lab.admin("scontrol reconfigure")
        until(lambda: (lab.run("sbatch -H --wrap true").returncode == 0) == accepted)
    assert "GPU jobs" in lab.refuse()


def test_check_finds_the_file_beside_slurm_conf(tmp_path):
    (tmp_path / "steward.yaml").write_text("policy: {rules: [{use: job_info, mode: shadow}]}")
    environment = {**os.environ, "SLURM_CONF": str(tmp_path / "slurm.conf"), "STEWARD_CONF": ""}
    checked = execute(STEWARD, "check", env=environment)
    assert (checked.returncode, checked.stdout) == (
        0, f"{tmp_path}/steward.yaml is good: 1 rule\n  job_info (shadow)\n")


@pytest.mark.parametrize("content, error", [
    (None, "No such file"),
    ("#" * 2_000_000, "over the limit of 1024 KiB"),
    ("policy: " + "[" * 500_000, "nested deeper than the limit of 64"),
    ("policy:\n  rules:\n" + "  - use: job_info\n" * 1001, "limit of 1000 rules"),
    ("metrics: {interval: 30}", ":1: 'interval' needs a unit: write 30s for seconds, or 30m"),
    ("billing: {currency: EUR, price: 1, interval: 5}", "'interval' needs a unit"),
    ("node: {on_start: [{run: [/bin/true], timeout: 20}]}", "'timeout' needs a unit"),
    ("policy: {rules: [{use: job_info, when: {partition: \u201cgpu\u201d}}]}", "remove the quotes"),
    ("policy: {rules: [{use: job_info, when: {user: alice bob}}]}", "'alice bob' is not one name"),
], ids=["missing", "large", "deep", "many", "metrics", "billing", "hook", "quotes", "spaces"])
def test_check_refuses_bad_files(tmp_path, content, error):
    if content:
        (tmp_path / "steward.yaml").write_text(content)
    checked = execute(STEWARD, "check", "--config", tmp_path / "steward.yaml")
    assert checked.returncode == 1 and error in checked.stdout


def test_names_that_the_site_lacks_are_reported(lab):
    lab.policy("- {use: route, to: gpuu}\n- {use: job_info, when: {partition: zz*, user: nosuch}}")
    checked = lab.run("steward check", user=None)
    assert checked.returncode == 1 and "no partition 'gpuu'" in checked.stdout
    assert "did you mean 'gpu'?" in checked.stdout
    said = " ".join(lab.run("steward doctor", user=None).stdout.split())
    assert all(each in said for each in ("partition 'gpuu'", "partition 'zz*'", "user 'nosuch'"))


def test_a_misspelt_partition_in_a_price_is_reported_but_a_former_one_is_not(lab):
    lab.write("prices.yaml",
              "billing:\n  price: 1\n  prices: [{partition: [gpus, retired], price: 2}]")
    said = lab.admin("steward check --config prices.yaml")
    assert "prices.yaml:3:" in said and "did you mean 'gpu'?" in said and "retired" not in said
