"""A server whose tool returns data as text, as many do. It speaks over stdio."""

from mcp.server import MCPServer

server = MCPServer("library", log_level="WARNING")

BOOKS = [{"id": 1, "title": "Dracula", "price": 6.5}, {"id": 2, "title": "Emma", "price": 8}]


@server.tool()
def search(word: str) -> str:
    """Find books by a word of their title."""
    found = [book for book in BOOKS if word in str(book["title"])]
    return str(found) if found else "No books found"


if __name__ == "__main__":
    server.run()
