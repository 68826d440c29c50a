"""What a call would do, worked out before it runs. The rules in `losses` then judge that as they judge the real thing."""
