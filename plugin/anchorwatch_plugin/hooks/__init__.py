"""What a host runs as its hook. Hosts' settings hold the path of `client.py`, so it may not move."""
