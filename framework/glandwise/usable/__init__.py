"""Which part of a region is tissue that can be measured, and how good it is."""
