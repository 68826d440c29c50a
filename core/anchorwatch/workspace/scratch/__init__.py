"""Giving a project a second home, in which its checks run on what lies there, and on nothing of the original."""
