"""What a session did to the files, and taking it back: restore, undo, diff, bisect, gc and purge."""
