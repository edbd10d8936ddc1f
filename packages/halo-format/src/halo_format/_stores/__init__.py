"""Stores: one file each, over the protocol in `protocol`."""
