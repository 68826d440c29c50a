"""The program that a host runs as its hook. Hosts' settings hold the path of `client.py`, so it must not move."""
