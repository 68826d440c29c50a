"""Ways in which agents destroy work, each beside a harmless twin. `cases` is the data, and `evening` plays it."""
