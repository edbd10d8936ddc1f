"""A connection to Redis or a cluster, whose errors never show credentials."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from halo_format._errors import StoreError

SCHEMES = {
    "redis": "redis",
    "rediss": "rediss",
    "valkey": "redis",
    "valkeys": "rediss",
    "unix": "unix",
    "redis+cluster": "redis",
    "rediss+cluster": "rediss",
}
_TIMEOUTS = {"socket_connect_timeout": 5, "socket_timeout": 30}
_BAD_URL = (
    "not a Redis URL: expected redis://[USER:PASSWORD@]HOST[:PORT][/DB],"
    " with any of / ? # @ in the password percent-encoded"
)


class Connection:
    def __init__(self, url: Any) -> None:
        try:
            import redis
        except ImportError:
            raise StoreError("RedisStore needs redis-py: install halo-format[redis]") from None
        self._redis: Any = redis
        self._lock = threading.Lock()
        self._client: Any = None
        self._url: str | None = None
        self.prefix: str | None = None
        if isinstance(url, str):
            self._read_url(url)
            return
        options = url.get_connection_kwargs()
        if options.get("decode_responses"):
            raise ValueError("RedisStore needs a client with decode_responses=False")
        self._client, self.address = url, "the given client"
        self._secrets = [options.get("password"), options.get("username")]

    def _read_url(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            query = dict(parse_qsl(parts.query))
            self.prefix = query.pop("prefix", None)
            self._url = f"{SCHEMES[parts.scheme]}://{parts.netloc}{parts.path}?{urlencode(query)}"
            options = self._redis.connection.parse_url(self._url)
            # An `@` further on means that part of a password would be taken for the host.
            is_valid = "@" not in parts.path + parts.fragment + "".join(query)
            is_valid = is_valid and ("@" in parts.netloc or "@" not in parts.query)
            is_valid = is_valid and bool(parts.path if parts.scheme == "unix" else parts.hostname)
        except (ValueError, KeyError):
            is_valid = False
        if not is_valid:
            raise ValueError(_BAD_URL)
        self._is_cluster = parts.scheme.endswith("+cluster")
        self._secrets = [parts.password, options.get("password"), options.get("username")]
        self._secrets += [unquote(value) for name, value in query.items() if "password" in name]
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def close(self) -> None:
        with self._lock:
            if self._url is not None and self._client is not None:
                self._client.close()
                self._client = None

    @contextlib.contextmanager
    def client(self) -> Iterator[Any]:
        errors = self._redis.exceptions
        try:
            with self._lock:
                self._client = self._client or self._connect()
                client = self._client
            yield client
        except (errors.RedisError, errors.RedisClusterException, OSError) as error:
            # A failed pipeline quotes its command, and so the user's data.
            message = str(error).rpartition("of pipeline caused error: ")[2]
            for secret in filter(None, self._secrets):
                message = message.replace(str(secret), "***")
            raise StoreError(f"Redis at {self.address}: {message}") from None

    def _connect(self) -> Any:
        from redis.backoff import ConstantBackoff
        from redis.retry import Retry

        # redis-py's own retries would keep a tool call waiting long after a server has died.
        options = {"retry": Retry(ConstantBackoff(0.05), 1), **_TIMEOUTS}
        if not self._is_cluster:
            with contextlib.ExitStack() as stack:
                client = stack.enter_context(self._redis.Redis.from_url(self._url, **options))
                if not self._is_in_a_cluster(client):
                    stack.pop_all()
                    return client
        return self._redis.RedisCluster.from_url(self._url, **options)

    def _is_in_a_cluster(self, client: Any) -> bool:
        try:
            return bool(client.info("cluster").get("cluster_enabled"))
        except self._redis.ResponseError:
            # The account may not be allowed INFO.
            return False
