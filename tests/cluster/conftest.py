import pytest

from lab import EXAMPLES, Lab, has_several_users

ROUTES = {"plugin": [], "stock-lua": ["--stock-lua", EXAMPLES / "job_submit.lua"]}


def pytest_runtest_setup(item):
    if item.get_closest_marker("several_users") and not has_several_users():
        pytest.skip("a lab has several users only as root, with namespaces")


@pytest.fixture(scope="module", params=ROUTES)
def route(request):
    """The lab's options for each way of getting the engine into slurmctld."""
    return ROUTES[request.param]


@pytest.fixture(scope="module")
def lab(request, route):
    """A lab for the whole file, which may set LAB_OPTIONS and SLURM_CONF."""
    options = [*route, *getattr(request.module, "LAB_OPTIONS", [])]
    with Lab(*options, slurm_conf=getattr(request.module, "SLURM_CONF", "")) as started:
        yield started
