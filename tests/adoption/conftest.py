from support.crashes import agent

__all__ = ["agent"]
