"""The limits on what a session takes in."""

MAX_NESTING = 200
MAX_PAYLOAD_BYTES = 512 * 2**20
MAX_INTEGER_BITS = 14_000
"""Just under the 4,300 digits that Python will print."""
