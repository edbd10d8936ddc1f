import gc
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

gc.set_threshold(20_000)  # At its default, the garbage collector takes seconds of a run.


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the test files import lasts the whole run, so the garbage collector may pass it over."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _no_real_tokens(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOLON_TOKEN_DIR", str(tmp_path_factory.mktemp("tokens")))
        yield


@pytest.fixture(autouse=True)
def _default_recursion_limit():
    """A library that a test runs in this process, such as mypy, may leave it raised."""
    sys.setrecursionlimit(1000)


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
