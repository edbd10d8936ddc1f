import pytest


@pytest.fixture(autouse=True)
def _only_a_client(request, monkeypatch):
    """Tests keep their servers in threads, which would make Holon take this run for a service."""
    monkeypatch.setattr("holon.binding._serving._evidence", None)
    monkeypatch.setattr("holon.binding._serving._sockets_seen", None)
    if "serving" not in request.fixturenames:
        monkeypatch.setattr("holon.binding._serving._look", lambda: None)


@pytest.fixture
def serving():
    """For a test that is about being one."""
