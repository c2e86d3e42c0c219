"""The one sequence by which rows get from a source into a lake table."""
