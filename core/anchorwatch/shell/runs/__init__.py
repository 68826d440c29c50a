"""Which commands run tests, builds, linters or commits, and how each run came out."""
