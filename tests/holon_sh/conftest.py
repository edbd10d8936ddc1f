import pytest


@pytest.fixture(autouse=True)
def _only_a_client(monkeypatch):
    """Tests keep their servers in threads, which would make Holon take this run for a service."""
    monkeypatch.setattr("holon.binding._caller.why_serving", lambda: None)
