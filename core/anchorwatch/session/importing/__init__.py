"""Sessions from before we were installed, made from their hosts' own logs."""
