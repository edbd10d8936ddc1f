"""Serve a built web page as the view of an MCP App, and find out why it would be blank."""

from holon.view._errors import ViewError
from holon.view._problems import Problem
from holon.view._view import AppView, app_view

__all__ = ["AppView", "Problem", "ViewError", "app_view"]
