"""What is in a text or a table: the data in it, its outline, and the types of its columns."""
