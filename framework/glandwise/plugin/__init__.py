"""Plugin interfaces, hooks and the registry."""
