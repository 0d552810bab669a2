"""Under nbval, a step that is not stored fails at once, and progress stays out of the outputs."""

import os

os.environ["PRIVTAB_STORED_ONLY"] = "1"
os.environ["PRIVTAB_PROGRESS"] = os.devnull
