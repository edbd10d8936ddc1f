"""What the command reports in one line, with exit status 2.

InputError
└── Unreachable
"""


class InputError(Exception):
    """Bad usage or input. The message is one line that names the cause."""


class Unreachable(InputError):
    """A server gave no contract this time, so the one in the lock may stand in."""
