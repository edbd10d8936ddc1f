"""What tests and benchmarks share: public data, outside programs and loopback servers."""
