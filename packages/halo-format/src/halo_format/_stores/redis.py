"""A store that workers on many machines share: Redis, Valkey or Redis Cluster.

Nodes spread over a cluster's slots, so no transaction covers both them and the catalog.
Instead each node is a hash that lists its own users beside its bytes. A writer adds its claim
in the command that writes the bytes, and `gc` withdraws one and deletes an unclaimed node in
one script, so neither needs a lock. A map appears in a last, atomic step.
"""

import contextlib
import hashlib
import itertools
import json
import re
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from halo_format._errors import StoreError, too_new
from halo_format._format.nodes import is_handle
from halo_format._stores import redis_scripts as scripts
from halo_format._stores.base import BaseStore
from halo_format._stores.keys import is_key
from halo_format._stores.protocol import Collected, NextEntry, Rewrite, UnreachableStoreError
from halo_format._stores.redis_client import Connection

_Reply = TypeVar("_Reply")

VERSION = 1
_DATA, _PERMANENT = "data", "permanent"
_BATCH_BYTES = 16 * 2**20
_ABANDONED_AFTER_SECONDS = 3600


class RedisStore(BaseStore):
    """A store in Redis. Needs the `redis` extra.

    Args:
        url: `redis://`, `rediss://` or `unix://` as redis-py reads them, `valkey://` or
            `valkeys://`, or a redis-py client that does not decode responses. A cluster is
            recognised from any of its nodes; `redis+cluster://` skips the asking.
        prefix: Begins every key, so that stores can share a server. The default is the URL's
            `?prefix=`, or `halo`.

    It connects on first use.

    Raises:
        StoreError: redis-py is not installed.
        ValueError: `url`, `alg` or `prefix` is not valid.
    """

    def __init__(self, url: Any, alg: str = "sha256", *, prefix: str | None = None) -> None:
        super().__init__(alg)
        self._connection = Connection(url)
        self._prefix = prefix or self._connection.prefix or "halo"
        if not re.fullmatch(r"[\w.:-]+", self._prefix):
            raise ValueError("a prefix may hold letters, digits and any of _ . : -")
        self._is_checked = False

    def __repr__(self) -> str:
        return f"RedisStore({self._connection.address!r}, prefix={self._prefix!r})"

    def close(self) -> None:
        self._connection.close()

    def put_many(self, nodes: Mapping[str, bytes]) -> None:
        self._write(nodes, _PERMANENT)
        self._keep_descendants(nodes.values(), nodes)

    def get_many(self, handles: Sequence[str]) -> list[bytes | None]:
        valid = list(filter(is_handle, handles))
        found = self._each(("HGET", self._node(handle), _DATA) for handle in valid)
        by_handle = dict(zip(valid, found, strict=True))
        return [by_handle.get(handle) for handle in handles]

    def add_map(
        self,
        session: str,
        name: str | None,
        record: bytes,
        nodes: Mapping[str, bytes],
        entry: Callable[[str], NextEntry],
    ) -> str:
        claim = uuid.uuid4().hex
        keys = ["ids", "counters", "writing", "manifests", f"log:{session}"]
        id, *tail = self._run(scripts.BEGIN, keys, name or "", claim, " ".join(nodes))
        try:
            self._write(nodes, claim)
            keys = ["writing", f"maps:{session}"]
            self._log(session, entry(id.decode()), scripts.COMMIT, keys, [id, claim, record], tail)
        except UnreachableStoreError:
            # Tidying up would wait as long again, so that is left to `gc`.
            raise
        except StoreError:
            with contextlib.suppress(StoreError):
                self._run(
                    scripts.ABANDON, ["writing", "dropped", "manifests"], claim, " ".join(nodes)
                )
            raise
        return str(id.decode())

    def get_maps(self, session: str, ids: Sequence[str] | None = None) -> dict[str, bytes | None]:
        key = self._key(f"maps:{session}")
        if ids is None:
            rows = list(self._hash(key).items())
            rows.sort(key=lambda pair: pair[1][: scripts.NUMBER_WIDTH])
        else:
            found = self._ask(lambda client: client.hmget(key, ids)) if ids else []
            rows = list(zip(ids, found, strict=True))
        return {id: row[scripts.RECORD_OFFSET :] or None for id, row in rows if row is not None}

    def drop_map(self, session: str, id: str, entry: NextEntry) -> None:
        self._log(session, entry, scripts.DROP, ["dropped", f"maps:{session}"], [id])

    def drop_session(self, session: str) -> None:
        keys = [f"log:{session}", "sessions", "dropped", f"maps:{session}"]
        self._run(scripts.DROP_SESSION, keys, session)

    def expire(
        self, session: str, ids: Sequence[str], rewrites: Sequence[Rewrite], entry: NextEntry
    ) -> bool:
        changes = [
            (each.number, hashlib.sha1(each.old).hexdigest(), (each.new or b"").decode())
            for each in rewrites
        ]
        work = json.dumps([ids, list(filter(is_key, ids)), changes], ensure_ascii=False)
        keys = ["dropped", f"maps:{session}", "ids", "counters"]
        return self._log(session, entry, scripts.EXPIRE_LOG, keys, [work])

    def sessions(self) -> list[str]:
        names = self._ask(lambda client: client.smembers(self._key("sessions")))
        return sorted(name.decode() for name in names)

    def append_log(self, session: str, entry: NextEntry) -> None:
        self._log(session, entry, scripts.APPEND, [], [])

    def read_log(self, session: str, *, last_only: bool = False) -> list[bytes]:
        key, start = self._key(f"log:{session}"), -1 if last_only else 0
        return list(filter(None, self._ask(lambda client: client.lrange(key, start, -1))))

    def add_counts(self, counts: Mapping[str, int]) -> None:
        self._run(scripts.COUNT, ["counts"], *itertools.chain(*counts.items()))

    def read_counts(self) -> dict[str, int]:
        counts = self._hash(self._key("counts"))
        return {key: int(count) for key, count in counts.items() if count.isdigit()}

    def gc(self) -> Collected:
        sizes: list[int] = []
        for claim in self._run(scripts.EXPIRE, ["writing", "dropped"], _ABANDONED_AFTER_SECONDS):
            [manifest] = self._each([("HGET", self._key("manifests"), claim)])
            nodes = map(self._node, (manifest or b"").decode(errors="replace").split())
            sizes += self._each(("EVAL", scripts.RELEASE, 1, node, claim) for node in nodes)
            self._run(scripts.FORGET, ["dropped", "manifests"], claim)
        return Collected(sum(map(bool, sizes)), sum(sizes))

    def _make_permanent(self, handles: list[str]) -> list[str]:
        changed = self._each(("EVAL", scripts.KEEP, 1, self._node(each)) for each in handles)
        return [handle for handle, is_new in zip(handles, changed, strict=True) if is_new]

    def _write(self, nodes: Mapping[str, bytes], claim: str) -> None:
        commands: list[tuple[Any, ...]] = []
        size = 0
        for handle, data in nodes.items():
            commands.append(("HSET", self._node(handle), _DATA, data, claim, 1))
            if (size := size + len(data)) >= _BATCH_BYTES:
                self._each(commands)
                commands, size = [], 0
        self._each(commands)

    def _log(
        self,
        session: str,
        entry: NextEntry,
        script: str,
        keys: list[str],
        values: list[Any],
        tail: Any = None,
    ) -> bool:
        """Run a script that also appends an entry, again if another writer's came first.

        Returns False if the script declined.
        """
        keys = [f"log:{session}", "sessions", *keys]
        tail = tail or self._run(scripts.TAIL, keys[:1])
        while tail:
            length, last = tail
            tail = self._run(script, keys, session, length, entry(length, last or None), *values)
        return isinstance(tail, list)

    def _run(self, script: str, keys: list[str], *values: Any) -> Any:
        keys = [self._key(name) for name in keys]
        return self._ask(lambda client: client.eval(script, len(keys), *keys, *values))

    def _hash(self, key: str) -> dict[str, bytes]:
        fields = self._ask(lambda client: client.hgetall(key))
        return {name.decode(errors="replace"): value for name, value in fields.items()}

    def _each(self, commands: Iterable[tuple[Any, ...]]) -> list[Any]:
        """One round trip to each server concerned."""
        if not (commands := list(commands)):
            return []

        def send(client: Any) -> list[Any]:
            with client.pipeline(transaction=False) as pipeline:
                for command in commands:
                    pipeline.execute_command(*command)
                return list(pipeline.execute())

        return self._ask(send)

    def _ask(self, request: Callable[[Any], _Reply]) -> _Reply:
        if not self._is_checked:
            check = (scripts.VERSION, 1, self._key("version"), VERSION)
            version = self._connection.ask(lambda client: client.eval(*check))
            if not version.isdigit() or int(version) > VERSION:
                shown = version.decode(errors="replace")[:20]
                raise too_new(f"{self!r} is a store", shown, VERSION)
            self._is_checked = True
        return self._connection.ask(request)

    def _node(self, handle: str) -> str:
        return f"{self._prefix}:node:{handle[2:]}"

    def _key(self, name: str) -> str:
        """The braces keep the whole catalog in one slot, so that a script may span it."""
        return f"{{{self._prefix}}}:{name}"
