"""Reading what a person's prompts ask to have destroyed, and what they protect."""
