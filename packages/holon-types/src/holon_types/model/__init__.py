"""The data that passes between the other packages: contracts, dependencies and schemas."""
