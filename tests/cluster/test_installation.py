"""The files that `cmake --install` installs. `./dev package --prove` tests the packages."""
import re
import shutil

import pytest

from lab import BUILD, ROOT, execute, public_directory


@pytest.fixture(scope="module")
def prefix():
    directory = public_directory()
    for more in ([], ["--component", "torque"]):
        installed = execute("cmake", "--install", BUILD, "--prefix", directory, *more)
        assert installed.returncode == 0, installed.stdout
    yield directory
    shutil.rmtree(directory)


def test_an_installed_copy_runs_a_job_with_its_own_plugins(prefix):
    (prefix / "steward.yaml").write_text("policy: {rules: [{use: require_account}]}\n")
    result = execute(
        prefix / "bin/steward", "lab", "run", "--nodes", 1, "--node-plugin", "--config",
        prefix / "steward.yaml", "sh", "-c",
        "srun true || srun -A x sh -c 'command -v qsub; cat $SLURM_CONF'", cwd=prefix)
    assert result.returncode == 0 and "--account" in result.stdout
    assert f"{prefix}/bin/qsub" in result.stdout and f"PluginDir={prefix}/lib/" in result.stdout
    assert str(BUILD) not in result.stdout


def test_the_units_name_this_prefix_and_are_confined(prefix):
    for unit, program in (("stewardd", "stewardd"), ("steward-backup", "steward bill")):
        text = (prefix / f"lib/systemd/system/{unit}.service").read_text()
        assert f"ExecStart={prefix}/bin/{program}" in text and "ProtectSystem=strict" in text


def test_the_manuals_links_work_after_installation(prefix):
    def anchors(page):
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
                for title in re.findall(r"(?m)^#+ (.*)", page.read_text())}
    pages = list((prefix / "share/doc/steward").rglob("*.md"))
    assert len(pages) > len(list(ROOT.glob("docs/**/*.md")))
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)# ]*)#?([^) ]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, path, anchor)


def test_a_man_page_has_its_tables_as_paragraphs(prefix):
    page = (prefix / "share/man/man8/steward-health.8").read_text()
    assert "check a node" in page and "Skip" in page
    assert ".TS" not in page and "](" not in page


@pytest.mark.parametrize("line, choices", [
    ("steward d", ["distribute", "doctor"]),
    ("steward doctor --", ["--config", "--help", "--json"]),
    ("steward lab re", ["restart"]),
    ("steward bill jobs --j", ["--job", "--json"]),
    ("steward health --dry", ["--dry-run"]),
    ("steward explain -- sbatch --", []),
    ("jobinfo --s", ["--series", "--since"]),
    ("jobinfo --u", ["--user"]),
])
def test_completion(prefix, line, choices):
    result = execute(
        "bash", "-c", f'PATH={prefix}/bin:$PATH; . {prefix}/share/bash-completion/completions/$1; '
        'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _steward; echo "${COMPREPLY[@]}"', "-",
        *line.split())
    assert result.stdout.split() == choices
