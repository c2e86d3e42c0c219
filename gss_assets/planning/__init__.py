"""Pure functions from (estate, history, now) to decisions and plans."""
