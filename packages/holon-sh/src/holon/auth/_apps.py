"""Putting the gate and the metadata into the HTTP app that a server builds."""

import logging

from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.transport_security import DEFAULT_MAX_REQUEST_BODY_SIZE
from starlette.applications import Starlette
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.routing import Mount, Route

from holon.auth._gate import Gate
from holon.auth._metadata import Metadata
from holon.auth._policy import Policy

logger = logging.getLogger("holon.auth")


def guard(
    app: Starlette, policy: Policy, max_request_body_size: int = DEFAULT_MAX_REQUEST_BODY_SIZE
) -> Starlette:
    """Put a gate wherever the framework put its own guard, which is on the MCP routes alone."""
    metadata = Metadata(policy)
    routes = [route for route in app.routes if isinstance(route, Route | Mount)]
    has_guards = False
    for route in routes:
        if isinstance(route.app, RequireAuthMiddleware):
            route.app = Gate(route.app.app, policy, metadata, max_request_body_size)
            has_guards = True
    if not has_guards:
        if len(routes) < len(app.routes):
            raise RuntimeError("this server built an app whose routes protect() can't guard")
        logger.warning(
            "This release of the server's framework does not mark its MCP routes, so every route "
            "now needs a token, custom ones too. Upgrade holon-sh"
        )
        backend = BearerAuthBackend(policy.verifier)
        for route in routes:
            gate = Gate(route.app, policy, metadata, max_request_body_size)
            route.app = AuthenticationMiddleware(AuthContextMiddleware(gate), backend)
    others = [route for route in app.routes if not metadata.has_path_of(route)]
    app.router.routes[:] = [metadata.route, *others]
    return app
