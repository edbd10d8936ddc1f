"""Why a path gave no listing. Each message is one line that names the cause.

SourceError
└── ServerFailed
"""


class SourceError(Exception):
    """The path holds no server that can be listed."""


class ServerFailed(SourceError):
    """The server was run, and failed or listed nothing in time."""
