"""What goes wrong with a sign-in.

SignInError         the message is one line, and holds no secret
    DamagedFile     a token file can't be understood, so a new sign-in may replace it
"""


class SignInError(Exception):
    """The settings can't be used, or signing in or out failed."""


class DamagedFile(SignInError):
    """A token file holds something that no release of Holon wrote."""
