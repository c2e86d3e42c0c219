"""Starts the three stand-ins and points the environment at them."""

import os
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

from gss_assets_tests.support.databricks import Databricks
from gss_assets_tests.support.entra import Entra
from gss_assets_tests.support.fabric import Fabric

QUICK = {"GSS_POLL_SECONDS": "0.01", "GSS_REMOTE_GRACE_SECONDS": "0.2"}


@contextmanager
def remote_services():
    """Yields `.fabric`, `.databricks` and `.entra`. Give `.databricks.url` to pipelines as their workspace."""
    with Fabric() as fabric, Databricks() as databricks, Entra(fabric, databricks) as entra:
        variables = fabric.environment() | databricks.environment() | entra.environment() | QUICK
        with mock.patch.dict(os.environ, variables):
            yield SimpleNamespace(fabric=fabric, databricks=databricks, entra=entra)
