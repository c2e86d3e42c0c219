"""What a Delta table's log says about its loads, whichever library reads it."""
