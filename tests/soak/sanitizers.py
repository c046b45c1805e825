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
    "tsan": "exitcode=0:report_thread_leaks=0:report_signal_unsafe=0:die_after_fork=0:"
            "second_deadlock_stack=1",
}
# Two locks with the same callers. One call of assoc_mgr_lock takes them in Slurm's official order,
# so it is not the cause of a cycle. Slurm 22.05 itself also takes them in another order.
LOCKS_OF_ONE_CALL = re.compile(r" +#1 assoc_mgr_lock .*\n((?: +#.*\n)+)\n"
                               r".*previously acquired.*\n.*\n +#1 assoc_mgr_lock .*\n\1")
# Slurm enlarges a message 16 KiB at a time. A sanitizer's realloc copies the whole block each time,
# so the answer about 50,000 jobs would take minutes.
FEWER_COPIES = """
#include <dlfcn.h>
#include <malloc.h>
void* realloc(void* block, size_t size) {
  static void* (*next)(void*, size_t);
  if (!next) next = dlsym(RTLD_NEXT, "realloc");
  if (!block || size < 256 << 10) return next(block, size);
  return malloc_usable_size(block) >= size ? block : next(block, 2 * size);
}
"""


def run(*command):
    return subprocess.check_output([str(word) for word in command], text=True).strip()


def mount_over(path, replacement):
    """Only for this process's mount namespace."""
    run("mount", "--bind", replacement, path)


def instrument(programs, runtime, directory):
    """Mounts over each program a copy that loads the runtime first. LD_PRELOAD would not reach
    the slurmstepd of a prolog, and would reach every job."""
    options = directory / "options.so"
    source = FEWER_COPIES + "".join(
        f'const char* __{name}_default_options() {{ return "{text}:log_path={directory}/report"; }}'
        for name, text in OPTIONS.items())
    subprocess.run(["clang-19", "-shared", "-fPIC", "-D_GNU_SOURCE", "-xc", "-", "-o", options],
                   input=source, text=True, check=True)
    library = run("clang-19", f"-print-file-name=libclang_rt.{runtime}-{os.uname().machine}.so")
    for name in programs:
        real = Path(shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")).resolve()
        shutil.copy(real, directory / name)
        for needed in (library, options):
            run("patchelf", "--add-needed", needed, directory / name)
        mount_over(real, directory / name)


def is_ours(report):
    """Slurm is not instrumented, and frees little when it exits. So a leak or a race counts only
    if Steward's code is involved. Other kinds of report always count."""
    # Slurm 22.05 can close its connection to slurmdbd at shutdown while another thread uses it.
    if re.search(r"SEGV(.*\n){3}.*#0 .*slurm_persist_msg_pack.*\n.*slurmdbd_agent_send", report):
        return False
    # libstdc++ counts the owners of a future's exception, but the thread sanitizer cannot see that.
    if re.search(r"data race(.*\n){2}.*#0 free .*\n.*libstdc.*\n.*_Result<.*_M_destroy", report):
        return False
    if not re.search(r"leak of|ThreadSanitizer: (data race|lock-order|unlock|destroy)", report):
        return True
    accesses = re.split(r"\n  (?:Thread T|Location|Mutex M\d+ \(|As if)", report)[0]
    return "steward::" in LOCKS_OF_ONE_CALL.sub("", accesses)


def reports_in(directory):
    """Returns Steward's reports, and the number of Slurm's reports."""
    found = []
    for path in directory.glob("report.*"):
        text = path.read_text(errors="replace")
        starts = r"(?m)^(?=\w+ leak of|.*(?:ERROR|WARNING): (?!Leak)\w+Sanitizer|.*runtime error:)"
        found += [f"{path.name}: {report}" for report in re.split(starts, text)[1:]]
    ours = [report for report in found if is_ours(report)]
    return ours, len(found) - len(ours)
