"""An MCP server with one tool."""

from mcp.server import MCPServer

shop = MCPServer("shop")


@shop.tool()
def lookup_order(order: str) -> str:
    """Find an order by its number."""
    return {"A-1042": "Delivered 12 days ago, $59.90."}.get(order, "No such order.")


shop.run()
