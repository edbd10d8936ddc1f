"""The pool of connections, and a file for each transport."""
