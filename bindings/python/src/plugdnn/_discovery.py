"""Plugins that are installed as wheels of their own."""

import os
import warnings
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path


def _folders_in(package: str) -> list[str]:
    try:
        spec = find_spec(package)
    except ImportError:
        return []
    roots = (spec and spec.submodule_search_locations) or []
    return [str(folder) for root in roots if (folder := Path(root, "lib", "plugdnn")).is_dir()]


def extend_plugin_path() -> None:
    """Adds their folders to PLUGDNN_PLUGIN_PATH, which the library reads once and child processes inherit."""
    given = [folder for folder in os.environ.get("PLUGDNN_PLUGIN_PATH", "").split(":") if folder]
    found: list[str] = []
    for entry in sorted(entry_points(group="plugdnn.plugins"), key=lambda entry: entry.name):
        folders = _folders_in(entry.module)
        if not folders:
            warnings.warn(
                f"the plugin {entry.name} is skipped: there is no package {entry.module} with lib/plugdnn in it",
                stacklevel=2,
            )
        found += folders
    if found:
        os.environ["PLUGDNN_PLUGIN_PATH"] = ":".join(dict.fromkeys(given + found))
