"""The operator's plan and checks."""
