"""The `nuclei` family."""
