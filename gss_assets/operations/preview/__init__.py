"""What a change of contracts would do to the data."""
