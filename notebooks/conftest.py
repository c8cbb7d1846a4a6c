"""Under pytest the lessons train afresh, and leave no run behind."""

import os

os.environ["PGTUTOR_KEEP_RUNS"] = "0"
