"""The synthesizers that train a network. They need the `neural` extra."""
