"""When to fetch an issuer's keys, and when to leave the issuer alone."""

import logging
import math
from time import monotonic

import anyio
from jwt import PyJWK

from holon.auth._errors import IssuerError
from holon.auth._issuer import Issuer

logger = logging.getLogger("holon.auth")


class KeyCache:
    """An issuer's last known keys. Requests that need new ones share a single fetch."""

    def __init__(self, issuer: Issuer, *, lifetime: float, cooldown: float) -> None:
        self.keys: list[PyJWK] = []
        self._issuer = issuer
        self._lifetime = lifetime
        self._cooldown = cooldown
        self._fresh_until = -math.inf
        self._quiet_until = -math.inf
        self._fetches = 0
        self._lock = anyio.Lock()

    @property
    def is_fresh(self) -> bool:
        return monotonic() < self._fresh_until

    @property
    def is_fetching(self) -> bool:
        return self._lock.locked()

    async def refresh(self) -> None:
        """Fetch the keys, or join the fetch under way. Does nothing during a cooldown."""
        fetches = self._fetches
        async with self._lock:
            if fetches == self._fetches and monotonic() >= self._quiet_until:
                # Other requests wait for this fetch, so its own caller must not call it off.
                with anyio.CancelScope(shield=True):
                    await self._fetch()

    async def _fetch(self) -> None:
        # Any stranger can cause an early fetch, by naming an unknown key, so those start a
        # cooldown. A scheduled one does not: a rotation just after it is followed at once.
        is_early = self.is_fresh
        try:
            self.keys = await self._issuer.fetch_keys()
        except IssuerError as error:
            logger.warning("Cannot get the keys of issuer %r: %s", self._issuer.name, error)
            self._quiet_until = monotonic() + self._cooldown
        else:
            if not self.keys:
                logger.warning("Issuer %r publishes no usable signing key", self._issuer.name)
            self._fresh_until = monotonic() + self._lifetime
            if is_early:
                self._quiet_until = monotonic() + min(self._cooldown, self._lifetime)
        self._fetches += 1
