"""Contracts to the text of `holon/apps/__init__.py`, by way of a type model. No I/O."""

from holon_types.codegen.api import App, Learned
from holon_types.codegen.module import HEADER, render_module
from holon_types.codegen.protocols import CallStyle

__all__ = ["HEADER", "App", "CallStyle", "Learned", "render_module"]
