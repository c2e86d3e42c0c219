"""`gss run all` with an engine that does nothing, so that what is left is the cost of being an asset."""

from timing import say

from gss_assets.cli import main
from gss_assets.environment import Environment
from gss_assets.metadata.rows import find_rows
from gss_assets.metadata.tables import task_run
from gss_assets.model.outcome import Outcome
from gss_assets.orchestration import step
from gss_assets.orchestration.instance import open_instance


class Idle:
    def run(self, _work: object) -> Outcome:
        return Outcome()


step.engine_from = lambda *_: Idle()
main(["run", "all"], standalone_mode=False)
with open_instance() as instance, Environment.from_settings().store.read() as db:
    materialized = instance.get_run_stats(instance.get_runs()[0].run_id).materializations
    say(materialized=materialized, tasks=len(find_rows(db, task_run, status="SUCCESS")))
