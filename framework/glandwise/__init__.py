"""Gland morphology in H&E tissue. The public API is listed in `__init__.pyi`."""

import lazy_loader

# Names load on first use, so that `glandwise --help` does not wait for numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
