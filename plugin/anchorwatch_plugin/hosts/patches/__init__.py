"""The `*** Begin Patch` format, which more than one host takes."""
