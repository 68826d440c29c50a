"""Hearing from the system which files have changed. Sweeps, the guard and the console all use this."""
