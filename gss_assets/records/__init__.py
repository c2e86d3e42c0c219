"""Records, as JSON files and Python functions give them, into Arrow. docs/json.md has the rules."""
