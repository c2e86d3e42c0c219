"""Which files of a folder are read, in what order, and when each is complete."""
