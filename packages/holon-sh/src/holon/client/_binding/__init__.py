"""Where a call goes, and on whose behalf."""
