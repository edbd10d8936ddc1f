import pytest

from support.plain_http import no_certificates  # noqa: F401
from support.signin_fixtures import issuer, running, url  # noqa: F401


@pytest.fixture(autouse=True)
def tokens(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLON_TOKEN_DIR", str(tmp_path / "tokens"))
    return tmp_path / "tokens"
