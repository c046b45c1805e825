"""Runs clang-tidy on the compilation units that a change affects.

The change is everything since $STEWARD_BASE, or else since the branch left its upstream or main,
with what is not committed. If that is nothing, as in a fresh checkout, every unit is checked.
"""
import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
AFFECT_EVERY_UNIT = re.compile(r".*\.clang-tidy|.*CMakeLists\.txt|cmake/.*|scripts/tidy\.py")


def git(*arguments: str) -> list[str]:
    """The lines that git prints. There are none if it fails."""
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True,
                          text=True).stdout.splitlines()


def changed_files() -> list[str]:
    branch_point = git("merge-base", "HEAD", "@{upstream}") or git("merge-base", "HEAD", "main")
    base = os.environ.get("STEWARD_BASE", "") or "".join(branch_point)
    if not git("rev-parse", "--verify", "--quiet", base + "^{commit}"):
        return []
    return git("diff", "--name-only", base) + git("ls-files", "--others", "--exclude-standard")


def files_read_by(unit: Path) -> set[Path]:
    """The unit, and every file of the project that it includes."""
    found: set[Path] = set()
    pending = [unit]
    while pending:
        path = pending.pop()
        if path in found or not path.is_file():
            continue
        found.add(path)
        for name in re.findall(r'(?m)^#include "(.*)"', path.read_text()):
            pending += [start / name for start in (path.parent, ROOT / "src", ROOT / "tests/fuzz",
                                                   ROOT / "tests/unit")]
    return found


def write_database(build: Path, directory: Path) -> list[Path]:
    """Copies the build's compile commands without GCC's precompiled header, and lists the units."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if not re.search(r"cmake_pch|precompiled\.cpp", entry["file"]):
            entry["command"] = re.sub(r"-include \S*cmake_pch\.hxx",
                                      f"-include {ROOT}/cmake/precompiled.h", entry["command"])
            commands[Path(entry["file"])] = entry
    directory.mkdir(exist_ok=True)
    (directory / "compile_commands.json").write_text(json.dumps(list(commands.values())))
    return list(commands)


def check(unit: Path, database: Path) -> bool:
    # A generated unit may be outside the checkout, where clang-tidy would not find the settings.
    settings = f"--config-file={ROOT}/.clang-tidy"
    result = subprocess.run(["clang-tidy-19", "--quiet", "-p", database, settings, unit],
                            capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build directory")
    parser.add_argument("--all", action="store_true", help="check every unit")
    options = parser.parse_args()

    database = options.build / "tidy"
    units = every_unit = write_database(options.build, database)
    changed = [] if options.all else changed_files()
    if changed and not any(map(AFFECT_EVERY_UNIT.fullmatch, changed)):
        paths = {ROOT / name for name in changed}
        units = [unit for unit in every_unit if files_read_by(unit) & paths]
    print(f"Checking {len(units)} of {len(every_unit)} units", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda unit: check(unit, database), units))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
