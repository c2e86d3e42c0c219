"""decision.py PACKAGE DSN: one decision for each of 500 datasets, through either library."""

import importlib
import sys
from typing import Any

from timing import say, timed

orchestrator = importlib.import_module(sys.argv[1]).PipelineOrchestrator(schema="metadata", metadata_dsn=sys.argv[2])


def decide() -> Any:
    answers = (orchestrator.get_dataset_execution_decision(f"erp.dbo.t{n}", None, "bronze/copy") for n in range(500))
    return [answer["decision"] for answer in answers]


decisions, figures = timed(decide, repeats=3)
say(decisions=decisions, **figures)
