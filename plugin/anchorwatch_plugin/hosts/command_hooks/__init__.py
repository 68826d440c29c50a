"""What the hosts with command hooks have in common."""
