"""The user's project on disk: its layout, what it declares, and what we store in it."""
