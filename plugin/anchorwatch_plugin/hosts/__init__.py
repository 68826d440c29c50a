"""A folder for each host, with its `Host` class in `host.py` and that class's helpers beside it."""
