"""An issuer and a server that trusts it, started once for a file and reset for each test."""

import pytest

from support.issuer import local_issuer
from support.signin import protected_server


@pytest.fixture(scope="module")
def running():
    with local_issuer() as issuer, protected_server(issuer) as url:
        yield issuer, url


@pytest.fixture
def url(running):
    return running[1]


@pytest.fixture
def issuer(running):
    issuer, url = running
    issuer.reset()
    issuer.audience = url
    return issuer
