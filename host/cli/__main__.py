"""`python -m cellfab.host.cli`."""

import sys

from cellfab.host.cli import main

sys.exit(main())
