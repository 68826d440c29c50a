"""What a host runs as its hook. Hosts' settings hold the paths of `client.pl` and `client.py`, so neither may move."""
