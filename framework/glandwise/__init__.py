"""Gland morphology in H&E tissue: the commands, the plugin interfaces and the data they see."""

import lazy_loader

# The names in `__init__.pyi` load on first use, so that `glandwise --help` does not wait for numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
