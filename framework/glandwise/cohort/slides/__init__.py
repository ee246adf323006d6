"""Image files behind one interface."""
