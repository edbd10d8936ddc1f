"""Refs: JMESPath over stored values, with the differences that protect a model."""
