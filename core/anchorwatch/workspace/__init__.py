"""Looking at a workspace: fingerprints, ignore rules, git and the watcher."""
