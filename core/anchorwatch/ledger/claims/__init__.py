"""The agent's closing messages, held against the record. None of this is progress: that takes a verified round."""
