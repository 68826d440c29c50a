"""What the disk says of a session that stopped without closing."""
