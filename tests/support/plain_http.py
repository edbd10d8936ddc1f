"""A fixture for tests that use no TLS. Import it into a test module or a conftest."""

import ssl

import pytest


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch):
    """Loading the trusted certificates is most of the cost of each new HTTP client."""
    for method in ("load_verify_locations", "set_default_verify_paths"):
        monkeypatch.setattr(ssl.SSLContext, method, lambda *args, **options: None)
