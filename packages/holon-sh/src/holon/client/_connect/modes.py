"""What this process has found out about each server's protocol, so that it asks only once."""

from collections.abc import Hashable

from holon.client._binding.target import AnyServer, Command, Endpoint

_MAX_REMEMBERED = 1024
_LEAST_PROBE_SECONDS = 3.0
_MOST_PROBE_SECONDS = 10.0

_modes: dict[Hashable, str] = {}
_unanswered: set[Hashable] = set()


def known_mode(server: AnyServer) -> str:
    """How to connect: a 2026 version, "legacy" or "sse"; or "auto", which probes."""
    return _modes.get(_address(server), "auto")


def remember_mode(server: AnyServer, mode: str) -> None:
    if len(_modes) >= _MAX_REMEMBERED:
        _modes.clear()
        _unanswered.clear()
    _modes[_address(server)] = mode
    _unanswered.discard(_address(server))


def note_unanswered_probe(server: AnyServer) -> None:
    _unanswered.add(_address(server))


def probe_seconds(server: AnyServer, time_left: float) -> float:
    """How long to wait for `server/discover`, which some older servers never answer.

    Half of the call's time is left for the handshake. A first probe gets a few seconds even so,
    and may outlive its call, so that a slow server is not at once taken for an old one.
    """
    least = 0.0 if _address(server) in _unanswered else _LEAST_PROBE_SECONDS
    return min(max(time_left / 2, least), _MOST_PROBE_SECONDS)


def _address(server: AnyServer) -> Hashable:
    if isinstance(server, Endpoint):
        # Without a whole URL, only the factory knows which server this is.
        return server.url if "://" in server.url else (server.url, id(server.http_client))
    return (server.program, server.args, server.cwd) if isinstance(server, Command) else None
