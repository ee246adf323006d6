"""The data that plugins see."""
