"""What a call would do, worked out before it runs. The rules in `losses` judge that like the real thing."""
