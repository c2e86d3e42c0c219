"""Compares the declared rows with the deployed ones, and applies the difference."""
