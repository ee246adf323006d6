"""The one pluggy hook: a module says which plugin classes it brings."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from glandwise.plugin.base import Plugin

PROJECT = "glandwise"
hookimpl = pluggy.HookimplMarker(PROJECT)
"""Marks a module's function `glandwise_plugins`, which returns its plugin classes."""
hookspec = pluggy.HookspecMarker(PROJECT)


@hookspec
def glandwise_plugins() -> Sequence[type[Plugin]]:  # type: ignore[empty-body]
    """Return the plugin classes of this module, of any kinds."""
