"""What the built-in stores have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from halo_format._format.nodes import check_alg, children_of, hash_bytes
from halo_format._format.store import unknown_handle

_Self = TypeVar("_Self", bound="BaseStore")


class BaseStore(ABC):
    """Single reads and writes, in terms of batches.

    A node is *collectable* while only sessions have written it. Writing it through `put` or
    `put_many`, or writing a branch above it, makes it permanent.
    """

    def __init__(self, alg: str) -> None:
        check_alg(alg)
        self.alg = alg

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:  # noqa: B027
        """Release connections. The store opens them again if it is used afterwards."""

    @property
    def has_evicted(self) -> bool:
        return False

    def put(self, data: bytes) -> str:
        """Keep the bytes for good, replacing a damaged copy, and return their handle.

        Raises:
            StoreError: The store could not be written.
        """
        handle = hash_bytes(data)
        self.put_many({handle: bytes(data)})
        return handle

    def get(self, handle: str) -> bytes:
        """The bytes under a handle, unverified.

        Raises:
            UnknownHandle: There are none.
            StoreError: The store could not be read.
        """
        [data] = self.get_many([handle])
        if data is None:
            raise unknown_handle(handle)
        return data

    def has(self, handle: str) -> bool:
        """Whether there are bytes under a handle.

        Raises:
            StoreError: The store could not be read.
        """
        return self.get_many([handle])[0] is not None

    @abstractmethod
    def put_many(self, nodes: Mapping[str, bytes]) -> None:
        """Keep nodes for good, under handles that the caller has computed."""

    @abstractmethod
    def get_many(self, handles: Sequence[str]) -> list[bytes | None]:
        """The bytes under each handle, unverified, or `None`."""

    @abstractmethod
    def _make_permanent(self, handles: list[str]) -> list[str]:
        """Put nodes out of `gc`'s reach, and return those that were within it."""

    def _keep_descendants(self, parents: Iterable[bytes], kept: Iterable[str] = ()) -> None:
        """`extend` and `merge` can build a permanent tree over a session's nodes."""
        level = {child for data in parents for child in children_of(data)}.difference(kept)
        while level:
            found = self.get_many(self._make_permanent(list(level)))
            level = {child for data in found if data for child in children_of(data)}
