import os
import shutil

import pytest

from lab import Lab, has_several_users

# A test may be skipped only for a reason that contains one of these texts.
ALLOWED_SKIPS = [
    "there is no guest kernel",
    "STEWARD_NVIDIA does not name a checkout",
    "is new in Slurm",
    "provides another Slurm",
    "this Slurm was packaged without it",
    "this kernel has no",
    "this machine has",
]
# CI runs as root and installs every viewer, so it must not skip for these reasons.
if not os.environ.get("CI"):
    ALLOWED_SKIPS += ["only as root", "'scripts/packages viewers' installs it"]
# The Debian roots of the matrix have no micromamba.
if not shutil.which("micromamba"):
    ALLOWED_SKIPS += ["micromamba is not installed"]


def pytest_runtest_setup(item):
    if item.get_closest_marker("several_users") and not has_several_users():
        pytest.skip("a lab has several users only as root, with namespaces")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and not any(text in str(report.longrepr) for text in ALLOWED_SKIPS):
        report.outcome = "failed"
        report.longrepr = f"This skip is not in ALLOWED_SKIPS of conftest.py: {report.longrepr}"


@pytest.fixture(scope="module")
def lab(request):
    """A lab for the whole file, which may set LAB_OPTIONS and SLURM_CONF."""
    options = getattr(request.module, "LAB_OPTIONS", [])
    with Lab(*options, slurm_conf=getattr(request.module, "SLURM_CONF", "")) as started:
        yield started
