"""Two sessions, a person and every command of ours in one repository, with a snapshot as the judge."""
