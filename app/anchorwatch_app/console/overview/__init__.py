"""Every session of the store, those that need the operator first."""
