"""The synthesizers that train a network. They need the `neural` extra."""

from privtab.common.extras import require

require("neural")
