"""`anchorwatch run`: keeping a host on its task until the plan is verified or a limit is reached."""
