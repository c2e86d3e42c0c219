"""plan.py PACKAGE DSN: the same call through either library."""

import hashlib
import importlib
import json
import sys
from typing import Any

import psycopg
from timing import say, timed

statements: list[object] = []


class CountingCursor(psycopg.Cursor[Any]):
    def execute(self, query: Any, *arguments: Any, **options: Any) -> Any:
        statements.append(query)
        return super().execute(query, *arguments, **options)


orchestrator_class = importlib.import_module(sys.argv[1]).PipelineOrchestrator
connection = psycopg.connect(sys.argv[2], cursor_factory=CountingCursor)
# A new one for each try, so that nothing is answered from the try before.
orchestrators = [orchestrator_class(schema="metadata", metadata_connection=connection) for _ in range(3)]


def plan() -> Any:
    statements.clear()
    return orchestrators.pop().get_group_execution_plan_json("all")


text, figures = timed(plan, repeats=3)
facts = ("step", "pipeline_name", "dataset", "decision", "can_execute", "execution_parameters")
steps = json.dumps([[step[name] for name in facts] for step in json.loads(text)["steps"]], sort_keys=True)
say(plan=hashlib.sha256(steps.encode()).hexdigest(), statements=len(statements), **figures)
