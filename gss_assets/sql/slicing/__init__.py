"""How a query's rows fall into slices, as far as its text shows."""
