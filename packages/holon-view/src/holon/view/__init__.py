"""Serve a built web page as the view of an MCP App, and find out why it would be blank."""

from holon.view._errors import HostError, ViewError
from holon.view._host.check import check
from holon.view._problems import Problem
from holon.view._view import AppView, app_view

__all__ = ["AppView", "HostError", "Problem", "ViewError", "app_view", "check"]
