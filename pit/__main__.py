"""`python -m pit`."""

import sys

from pit.cli import main

sys.exit(main())
