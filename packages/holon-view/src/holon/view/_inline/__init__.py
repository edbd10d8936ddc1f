"""Turning a build folder into one page, and auditing what it loads. `source` is the way in."""
