"""This project's Dagster code location: all that is in the folder defs."""

import sys
from pathlib import Path

import dagster as dg

project = Path(__file__).resolve().parent
sys.path.insert(0, str(project))  # so that the project works without being installed

defs = dg.load_from_defs_folder(path_within_project=project)
