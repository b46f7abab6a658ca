"""oneDNN's primitives API with every kernel in a plugin, and a back end for torch.compile."""

from . import _discovery, _native
from ._library import Plugin, Verdict, backends, plugins
from ._models import compare, compile, explain  # noqa: A004
from ._native import Error

__all__ = ["Error", "Plugin", "Verdict", "backends", "compare", "compile", "explain", "plugins"]
__version__ = _native.version()

_discovery.extend_plugin_path()
