"""A tool's result as plain JSON, laid out in nodes for reading, and read back in parts."""
