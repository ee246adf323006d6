"""Sizes past which an input is refused at once. All lie well above real use."""

SPEC_BYTES = 1_000_000
"""The size of a spec's file."""
SPEC_VALUES = 100_000
"""The values in a spec, after YAML aliases are expanded."""
SPEC_DEPTH = 50
"""How deeply the keys of a spec are nested."""
PIXELS = 1_000_000_000
"""The pixels of a region at one scale, or of an image that has to be decoded whole."""
GLANDS = 1_000_000
"""The glands in one region."""
OBJECTS = 30_000_000
"""The objects of any layer, such as nuclei, in one region."""
FINEST_MPP, COARSEST_MPP = 0.05, 50.0
"""The range of pixel sizes, in um, that are plausible for a slide."""
FINEST_STATED_MPP = 0.11
"""The finest pixel size, in um, that a file may state: half of what light resolves."""
MODEL_BYTES = 8_000_000_000
"""The content of a model file, with its colour template and weights."""
PARTS = 100_000
"""The tiles of one slide."""
