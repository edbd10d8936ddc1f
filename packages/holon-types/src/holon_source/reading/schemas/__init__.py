"""From evaluated annotations to real types, and from those to JSON Schema through pydantic.

pydantic executes a string that it finds in place of a type, so quoted annotations are resolved
here, by the evaluator, and only types that were built here are handed on.
"""
