"""An MCP Apps host on loopback: what `holon-view preview` shows, and `check` runs headless.

MCP server <- connection <- site <- static/preview.js or check.js <- static/frame.js <- the view
"""
