"""The data in a text. One module a format, with no I/O; `formats` lists them and picks one."""

from halo_format._readers.formats import Found, find_data, glance, holds_data, read_as

__all__ = ["Found", "find_data", "glance", "holds_data", "read_as"]
