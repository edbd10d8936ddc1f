"""Serve a built web page as the view of an MCP App, and find out why it would be blank."""

from typing import TYPE_CHECKING

from holon.view._errors import HostError, ViewError
from holon.view._problems import Problem
from holon.view._view import AppView, app_view

__all__ = ["AppView", "HostError", "Problem", "ViewError", "app_view", "check"]

if TYPE_CHECKING:
    from holon.view._host.check import check
else:

    def __getattr__(name: str) -> object:
        """A server has no use for the host behind `check`, so it is imported on first use."""
        if name != "check":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from holon.view._host.check import check

        return check
