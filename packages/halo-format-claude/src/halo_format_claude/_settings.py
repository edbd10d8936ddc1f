"""The settings that both bindings take."""

from typing import Any

from halo_format import HaloSession


def session_from(session: HaloSession | None, **settings: Any) -> HaloSession:
    """The given session, or a new one with those settings that are not None.

    Raises:
        ValueError: Both a session and settings for a new one are given.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    if session is None:
        return HaloSession(**given)
    if given:
        raise ValueError(f"give either session or {', '.join(given)}: a session has its own")
    return session
