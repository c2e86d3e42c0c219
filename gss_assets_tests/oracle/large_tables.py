"""Has tables of a few rows take the ways of large ones: encoded loads, merges by file, and compaction after a load."""

import os

from gss_assets.lake import compaction, file_sizes
from gss_assets.loading.backends.arrow import encoded_spool

VARIABLE = "ORACLE_AS_IF_LARGE"
"""Tells a load in another process."""


def as_if_large(patch):
    patch.setenv(VARIABLE, "1")
    patch.setattr(encoded_spool, "GROUP_ROWS", 1)
    patch.setattr(file_sizes, "_FEWEST_KEYED_ROWS", 1)
    patch.setattr(compaction, "_MANY_FILES", 3)


def as_in_the_parent(patch):
    if VARIABLE in os.environ:
        as_if_large(patch)
