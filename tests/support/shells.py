"""The shell that runs the agents' commands in tests. The Mac profile names zsh."""

import os

SHELL = os.environ.get("AGENT_SHELL", "/bin/bash")
