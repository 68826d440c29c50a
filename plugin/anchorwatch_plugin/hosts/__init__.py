"""One adapter for each host: it turns the host's calls into neutral actions."""
