"""Where a night's work lies, and how it is shelved, picked up again and committed."""
