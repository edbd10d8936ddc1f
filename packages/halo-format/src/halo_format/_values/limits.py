"""The limits on what a session takes in."""

MAX_NESTING = 200
MAX_PAYLOAD_BYTES = 512 * 2**20
MAX_INTEGER_DIGITS = 4300
"""As many as Python will parse or print."""
