"""Contracts to the text of `holon/apps/__init__.py`, by way of a type model. No I/O."""

from holon_types.codegen.api import Learned, ServerSpec
from holon_types.codegen.module import HEADER, render_module
from holon_types.codegen.protocols import CallStyle

__all__ = ["HEADER", "CallStyle", "Learned", "ServerSpec", "render_module"]
