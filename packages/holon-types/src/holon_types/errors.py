"""What the command reports in one line.

Failed              exit status 1
InputError          exit status 2
└── Unavailable
    ├── Unreachable
    └── Refused
"""

from holon.tooling import InputError

__all__ = ["Failed", "InputError", "Refused", "Unavailable", "Unreachable"]


class Failed(Exception):
    """A request reached its server, or may have, and failed."""


class Unavailable(InputError):
    """A source gave no contract this time, so the one that it gave the lock may stand in."""


class Unreachable(Unavailable):
    """A server is down. Nothing says that the user is wrong, so the run can go on without it."""


class Refused(Unavailable):
    """A server answered 401, which a sign-in may cure."""
