"""Readers that turn databases and files into Arrow."""
