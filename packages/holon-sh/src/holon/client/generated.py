"""What generated modules import. Programs use those modules, not this one."""

from holon.client._apps import create_apps, create_sync_apps
from holon.client._catalog import AppSpec, Catalog, PromptSpec, ToolSpec

__all__ = ["AppSpec", "Catalog", "PromptSpec", "ToolSpec", "create_apps", "create_sync_apps"]
