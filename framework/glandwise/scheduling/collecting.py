"""Python's garbage collector, set for a process that glandwise owns."""

import atexit
import gc


def spare_garbage_collection() -> None:
    """The libraries make a million objects on import, and none of them is garbage.

    By default they are searched again and again at the start, and once more at the end.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
