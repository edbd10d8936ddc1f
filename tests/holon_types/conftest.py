import pytest

from support.projects import mypy_cache


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch):
    monkeypatch.setenv("MYPY_CACHE_DIR", mypy_cache("check"))
    for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "MYPYPATH"):
        monkeypatch.delenv(name, raising=False)
