"""A small insurer's estate, and the data to run it on."""
