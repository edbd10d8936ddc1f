"""Every error that Halo raises.

HaloError                  itself raised for a malformed node or envelope
├── CanonicalizationError
├── HashMismatch
├── InvalidRef
├── LimitExceeded
│   └── TooDeep            also a CanonicalizationError
├── StoreError
├── UnknownHandle
│   └── MapDropped
└── WrongKind
"""


class HaloError(Exception):
    """The base of Halo's errors, and the error for a malformed node or envelope."""


class CanonicalizationError(HaloError):
    """The value has no JSON form."""


class HashMismatch(HaloError):
    """What the store returned is not what was written."""


class InvalidRef(HaloError):
    """The ref is not an expression that can be evaluated."""


class LimitExceeded(HaloError):
    """A value, a call or a query is past one of the stated limits."""


class TooDeep(LimitExceeded, CanonicalizationError):
    """The value is nested past the limit, or contains itself."""


class StoreError(HaloError):
    """The store could not be opened, read or written."""


class UnknownHandle(HaloError):
    """There is no such node, map or key."""


class MapDropped(UnknownHandle):
    """The map existed, and was dropped."""


class WrongKind(HaloError):
    """The operation does not apply to this kind of node or value."""


def too_new(subject: str, version: object, known: int) -> StoreError:
    """`subject` ends in its verb, as in "the audit log is"."""
    return StoreError(
        f"{subject} of version {version}, and this release reads up to {known}: upgrade halo-format"
    )
