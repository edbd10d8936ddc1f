"""Starts the `halo` command. A wrapped config may run it as `python -m halo_format.cli`."""

import sys

from halo_format._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
