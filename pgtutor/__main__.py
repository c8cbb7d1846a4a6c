import sys

from pgtutor.cli import main

sys.exit(main())
