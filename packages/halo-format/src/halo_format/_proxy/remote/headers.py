"""From 2026 on, a request repeats parts of itself in HTTP headers. A host on stdio sends none."""

from mcp.shared import inbound

from halo_format._proxy.lines import Message, Object, member

# The SDK lists the core methods. Those of the tasks extension are named by their task.
_NAMED_BY = {
    **inbound.NAME_BEARING_METHODS,
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
}


class RoutingHeaders:
    def __init__(self) -> None:
        self._marked: dict[str, dict[tuple[str, ...], str]] = {}
        """For each tool, the arguments that its schema marks with `x-mcp-header`."""

    def learn(self, listing: Object) -> None:
        tools = listing.get("tools")
        for tool in tools if isinstance(tools, list) else ():
            schema = member(tool, "inputSchema") if isinstance(tool, dict) else {}
            if schema and inbound.find_invalid_x_mcp_header(schema) is None:
                self._marked[str(tool.get("name"))] = inbound.x_mcp_header_map(schema)

    def of(self, message: Message) -> dict[str, str]:
        """Raises UnicodeError for a value that no header can carry."""
        version, method, params = message.modern_version, message.method, message.params
        if version is None or method is None:
            return {}
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: version, inbound.MCP_METHOD_HEADER: method}
        name = params.get(_NAMED_BY.get(method, ""))
        if isinstance(name, str):
            headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
            if method == "tools/call":
                marked = self._marked.get(name, {})
                headers |= inbound.mcp_param_headers(marked, member(params, "arguments"))
        return headers
