"""The examples and the manual agree with the programs."""
import json
import re

import pytest
import yaml

from lab import EXAMPLES, REFERENCE, ROOT, STEWARD, execute

UNKNOWN_KEY = "zzzzzzzzzz"


@pytest.fixture
def check(tmp_path):
    for name in ("interactive_partitions", "onboard_map"):
        (tmp_path / name).touch()
    (tmp_path / "config.yaml").write_text("partitions: {cpu: {}}\n")
    (tmp_path / "lua_job_submit_d").symlink_to(EXAMPLES / "lua_job_submit_d")
    (tmp_path / "job_submit.lua").symlink_to(EXAMPLES / "lua_job_submit_d/cap_mail.lua")

    def run(text):
        (tmp_path / "steward.yaml").write_text(text)
        return execute(STEWARD, "check", "--config", tmp_path / "steward.yaml")
    return run


def configurations_in(page):
    for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S):
        if block.startswith(("- use", "- {use")):
            yield "policy:\n rules:\n" + re.sub(r"(?m)^", "  ", block)
        elif "cases:" not in block:  # test_cases.py runs those.
            yield block


def mappings_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else []:
        yield from mappings_in(each)


def expected_by(result):
    found = re.search(rf"{UNKNOWN_KEY}'; expected one of: (.*)", result.stdout)
    return frozenset(found[1].split(", ") if found else [])


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*/steward.yaml")),
                         ids=lambda path: path.parent.name)
def test_an_example_is_valid(path):
    checked = execute(STEWARD, "check", "--config", path)
    assert checked.returncode == 0, checked.stdout


def test_the_manuals_configurations_are_valid(check):
    texts = [text for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
             for text in configurations_in(page)]
    assert len(texts) > 20
    for text in texts:
        checked = check(text)
        assert checked.returncode == 0, checked.stdout + text


def test_the_reference_has_every_key_and_rule(check):
    """The error for an unknown key lists the keys that its mapping accepts."""
    shown, rules = {}, set()
    for text in configurations_in(REFERENCE / "keys.md"):
        tree = yaml.load(text, yaml.BaseLoader)
        for mapping in list(mappings_in(tree)):
            mapping[UNKNOWN_KEY] = "1"
            expected = expected_by(check(json.dumps(tree)))
            del mapping[UNKNOWN_KEY]
            shown.setdefault(expected, set()).update(mapping)
            rules.add(mapping.get("use"))
    del shown[frozenset()]  # Mappings whose keys the site chooses.
    assert len(shown) > 25
    fields = re.findall(r"`(\w+)`", (REFERENCE / "job-fields.md").read_text().split("\n## ")[1])
    for expected in shown:
        # The keys that all rules share, and the quantities, are shown only once.
        assert not expected.difference(
            fields if "wckey" in expected else [],
            *(keys for some, keys in shown.items() if some <= expected))
    assert rules - {None} == expected_by(check(f"policy: {{rules: [{{use: {UNKNOWN_KEY}}}]}}"))


def test_the_list_of_commands_is_complete():
    commands = re.findall(r"(?m)^  ([a-z]+)  ", execute(STEWARD, "--help").stdout)
    listed = re.findall(r"(?m)^\| `steward ([a-z]+)", (REFERENCE / "commands.md").read_text())
    assert sorted(commands) == sorted(listed) != []
