"""Sizes past which an input is refused at once. All lie well above real use."""

SPEC_BYTES = 1_000_000
SPEC_VALUES = 100_000  # after aliases are expanded
SPEC_DEPTH = 50
PIXELS = 1_000_000_000  # of a region at one scale, or of an image that has to be decoded whole
GLANDS = 1_000_000  # in one region
OBJECTS = 30_000_000  # of any layer, such as nuclei, in one region
FINEST_MPP, COARSEST_MPP = 0.05, 50.0  # pixel sizes that are plausible for a slide
FINEST_STATED_MPP = 0.11  # half of what light resolves: a file's finer claim is mostly a slip
MODEL_BYTES = 8_000_000_000  # of a model file's content, with its colour template and weights
PARTS = 100_000  # tiles of one slide
