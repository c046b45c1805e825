"""Gets a sanitizer's runtime into Slurm's own programs, and reads what it reports."""
import os
import re
import shutil
import subprocess
from pathlib import Path

OPTIONS = {
    # Slurm's libraries and plugins each have a copy of its common code.
    "asan": "verify_asan_link_order=0:detect_odr_violation=0:exitcode=0:malloc_context_size=20",
    "ubsan": "print_stacktrace=1",
    "tsan": "exitcode=0:report_thread_leaks=0:report_signal_unsafe=0:die_after_fork=0",
}


def run(*command):
    return subprocess.check_output([str(word) for word in command], text=True).strip()


def mount_over(path, replacement):
    """Only for this process's mount namespace."""
    run("mount", "--bind", replacement, path)


def instrument(programs, runtime, directory):
    """Mounts over each program a copy that loads the runtime first. LD_PRELOAD would not reach
    the slurmstepd of a prolog, and would reach every job."""
    options = directory / "options.so"
    source = "".join(
        f'const char* __{name}_default_options() {{ return "{text}:log_path={directory}/report"; }}'
        for name, text in OPTIONS.items())
    subprocess.run(["clang-19", "-shared", "-fPIC", "-xc", "-", "-o", options], input=source,
                   text=True, check=True)
    library = run("clang-19", f"-print-file-name=libclang_rt.{runtime}-{os.uname().machine}.so")
    for name in programs:
        real = Path(shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")).resolve()
        shutil.copy(real, directory / name)
        for needed in (library, options):
            run("patchelf", "--add-needed", needed, directory / name)
        mount_over(real, directory / name)


def is_ours(report):
    """Slurm is not instrumented, and frees little when it exits. So a leak or a race counts only
    if Steward's code is involved. Every other kind of report always counts."""
    if not re.search(r"leak of|ThreadSanitizer: (data race|lock-order|unlock|destroy)", report):
        return True
    accesses = re.split(r"\n  (?:Thread T|Location|Mutex M\d+ \(|As if)", report)[0]
    return "steward::" in accesses


def reports_in(directory):
    """Returns Steward's reports, and the number of Slurm's reports."""
    found = []
    for path in directory.glob("report.*"):
        text = path.read_text(errors="replace")
        starts = r"(?m)^(?=\w+ leak of|.*(?:ERROR|WARNING): (?!Leak)\w+Sanitizer|.*runtime error:)"
        found += [f"{path.name}: {report}" for report in re.split(starts, text)[1:]]
    ours = [report for report in found if is_ours(report)]
    return ours, len(found) - len(ours)
