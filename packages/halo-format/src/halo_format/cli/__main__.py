import sys

from halo_format.cli import main

sys.exit(main())
