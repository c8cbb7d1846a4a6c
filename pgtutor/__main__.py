import sys

from pgtutor_cli import main

sys.exit(main())
