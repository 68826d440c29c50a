"""The parts that every screen is built from. They know nothing of sessions."""
