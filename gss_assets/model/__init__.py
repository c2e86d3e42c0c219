"""Frozen values that describe an estate and its history. No I/O."""
