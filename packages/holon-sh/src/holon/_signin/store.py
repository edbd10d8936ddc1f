"""A token file, as the SDK's `OAuthStore`."""

from functools import lru_cache

from mcp.client.oauth import InMemoryOAuthStore, OAuthError, StoredTokens, StoreKey
from pydantic import ValidationError

from holon._signin.errors import DamagedFile, SignInError
from holon._signin.token_file import Contents, TokenFile

DAMAGED = "damaged_token_file"


class Store:
    """Reads a user's tokens from their file, and keeps what the SDK writes in memory.

    The SDK writes a lock among the tokens, which on disk would outlive its process. So the file
    is written only with the outcome, `tokens`, by a caller that holds the file's own lock.
    """

    def __init__(self, file: TokenFile) -> None:
        self.tokens: str | None = None
        self._file = file
        self._last_read: str | None = None
        self._others = InMemoryOAuthStore()

    async def get(self, key: StoreKey, /) -> str | None:
        if key.kind != "tokens":
            return await self._others.get(key)
        try:
            # This runs for every request, and a small read costs less than a thread would.
            stored = read_whole(self._file).tokens
        except SignInError as error:
            reason = DAMAGED if isinstance(error, DamagedFile) else "other"
            raise OAuthError(str(error), reason=reason) from None
        if stored != self._last_read:
            self.tokens = self._last_read = stored
        return self.tokens

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        if key.kind != "tokens":
            return await self._others.compare_and_set(key, expected, value, ttl)
        if await self.get(key) != expected:
            return False
        self.tokens = value
        return True


def read_whole(file: TokenFile) -> Contents:
    """What is in the file. Left to itself, the SDK would take damaged tokens for none."""
    contents = file.read()
    if contents.tokens is not None and not _is_whole(contents.tokens):
        raise file.damaged()
    return contents


@lru_cache(maxsize=32)
def _is_whole(tokens: str) -> bool:
    try:
        StoredTokens.model_validate_json(tokens)
    except ValidationError:
        return False
    return True
