"""Reading a command line without running it: the parser, what each program does, and what test runners print."""
