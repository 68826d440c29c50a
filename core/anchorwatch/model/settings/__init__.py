"""Settings. They come from config.toml in the store's home, never from a workspace."""
