import uuid

import pytest

from halo_format import open_store
from halo_format._session import describe
from halo_format._values import layout
from support.redis_servers import redis_cluster, redis_server

LASTING = ["file", "sqlite", "redis", pytest.param("cluster", marks=pytest.mark.outside)]


@pytest.fixture(scope="session")
def lone_redis(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def clustered_redis(tmp_path_factory):
    with redis_cluster(tmp_path_factory.mktemp("cluster")) as servers:
        yield servers


def _new_url(request, tmp_path):
    if request.param == "memory":
        return "memory:"
    if request.param in ("file", "sqlite"):
        return (tmp_path / "store").as_uri().replace("file", request.param, 1)
    if request.param == "redis":
        server = request.getfixturevalue("lone_redis")
    else:
        server = request.getfixturevalue("clustered_redis")[0]
    return f"{server.url}?prefix={uuid.uuid4().hex}"


@pytest.fixture(params=LASTING)
def lasting_url(request, tmp_path):
    return _new_url(request, tmp_path)


@pytest.fixture(params=["memory", *LASTING])
def any_url(request, tmp_path):
    return _new_url(request, tmp_path)


@pytest.fixture
def any_store(any_url):
    with open_store(any_url) as store:
        yield store


@pytest.fixture
def tiny_nodes(monkeypatch):
    """Small values then take the many-levelled form of large ones."""
    monkeypatch.setattr(layout, "_LEAF_BYTES", 40)
    monkeypatch.setattr(layout, "_RECORD_BYTES", 20)
    monkeypatch.setattr(layout, "_FANOUT", 3)


@pytest.fixture(scope="module", autouse=True)
def _patient_maps():
    """What a map shows must not depend on how fast the machine is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(describe, "_SECONDS", 10)
        yield
