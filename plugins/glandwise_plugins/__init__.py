"""The built-in plugins. They arrive through the same entry point as anyone else's."""
