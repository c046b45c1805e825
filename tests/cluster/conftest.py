import pytest

from lab import Lab, has_several_users


def pytest_runtest_setup(item):
    if item.get_closest_marker("several_users") and not has_several_users():
        pytest.skip("a lab has several users only as root, with namespaces")


@pytest.fixture(scope="module")
def lab(request):
    """A lab for the whole file, which may set LAB_OPTIONS and SLURM_CONF."""
    options = getattr(request.module, "LAB_OPTIONS", [])
    with Lab(*options, slurm_conf=getattr(request.module, "SLURM_CONF", "")) as started:
        yield started
