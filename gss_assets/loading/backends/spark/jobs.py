"""Counts the jobs that one session runs, on a context that others may share."""

from contextlib import suppress
from typing import Any

from pyspark.sql import SparkSession

from gss_assets.loading.backends.spark.failures import SPARK_ERRORS

_PATIENCE_MS = 1000


class JobCounter:
    """From now on. Not for Spark Connect, which does not tell of jobs."""

    def __init__(self, session: SparkSession) -> None:
        self._session: Any = session._jsparkSession
        self._context = self._session.sparkContext()
        self._earlier = 0
        with suppress(*SPARK_ERRORS):  # a platform may close its scheduler to Python
            self._earlier = self._submitted()

    def count(self) -> int | None:
        """None when Spark may have forgotten some, or has yet to hear of them."""
        try:
            # Spark drops a tenth of the jobs that it remembers at a time.
            if self._submitted() - self._earlier > 0.9 * self._context.getConf().getInt("spark.ui.retainedJobs", 1000):
                return None
            self._context.listenerBus().waitUntilEmpty(_PATIENCE_MS)
            return len(self._context.statusTracker().getJobIdsForTag(self._session.sessionJobTag()))
        except SPARK_ERRORS:
            return None  # the rows are committed, so this must not fail the load

    def _submitted(self) -> int:
        return int(self._context.dagScheduler().numTotalJobs())
