import sys

from holon_types.cli import main

sys.exit(main())
