"""The token files, as the SDK's `OAuthStore`."""

from functools import lru_cache

import anyio.to_thread
from mcp.client.oauth import (
    InMemoryOAuthStore,
    OAuthError,
    OAuthUnavailableError,
    StoredTokens,
    StoreKey,
)
from pydantic import ValidationError

from holon._signin.errors import DamagedFile, SignInError
from holon._signin.token_file import TokenFile

DAMAGED = "damaged_token_file"


class Store:
    """Keeps a user's tokens on disk, where the SDK shares one refresh between processes.

    All else stays in memory: a sign-in that is under way, and what client credentials bought.
    """

    def __init__(self, url: str) -> None:
        self._file = TokenFile(url)
        self._memory = InMemoryOAuthStore()

    async def get(self, key: StoreKey, /) -> str | None:
        if key.kind != "tokens":
            return await self._memory.get(key)
        try:
            # This runs for every request, and a small read costs less than a thread would.
            return read_tokens(self._file)
        except SignInError as error:
            reason = DAMAGED if isinstance(error, DamagedFile) else "other"
            raise OAuthError(str(error), reason=reason) from None

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if key.kind != "tokens":
            return await self._memory.compare_and_set(key, expected, value, ttl)
        try:
            return await anyio.to_thread.run_sync(self._file.replace, expected, value)
        except SignInError as error:
            # After this kind, the SDK tries again to save tokens that it has just been issued.
            raise OAuthUnavailableError(str(error)) from None


def read_tokens(file: TokenFile) -> str | None:
    """The file's tokens. Left to itself, the SDK would take damaged ones for none."""
    tokens = file.read()
    if tokens is not None and not _is_whole(tokens):
        raise file.damaged()
    return tokens


@lru_cache(maxsize=32)
def _is_whole(tokens: str) -> bool:
    try:
        StoredTokens.model_validate_json(tokens)
    except ValidationError:
        return False
    return True
