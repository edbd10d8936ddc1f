"""A module or a package for each command. `cli` reads the arguments, and calls one of these."""
