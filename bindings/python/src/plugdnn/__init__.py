"""oneDNN's primitives API, with every kernel in a plugin."""

from . import _discovery, _native
from ._library import Plugin, Verdict, backends, plugins
from ._library import explain_problem as explain
from ._native import Error

__all__ = ["Error", "Plugin", "Verdict", "backends", "explain", "plugins"]
__version__ = _native.version()

_discovery.extend_plugin_path()
