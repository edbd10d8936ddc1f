"""JSON Schema validation, for holon.client and holon-types. Unlike those, it is quick to import."""
