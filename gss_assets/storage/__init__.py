"""Folders that may be local paths or object-store URLs. docs/storage.md describes the URLs and their credentials."""

from pathlib import Path

from upath import UPath

from gss_assets.storage.address import is_remote, local_path, parse_address
from gss_assets.storage.failures import explain
from gss_assets.storage.paths import object_path
from gss_assets.storage.services import store_for

__all__ = [
    "deletes_in_batches",
    "delta_options",
    "explain",
    "hadoop_options",
    "hadoop_packages",
    "is_remote",
    "locate",
    "spark_location",
]

# The release that pyspark bundles: a connector works only with its own.
_HADOOP_VERSION = "3.5.0"


def locate(location: str | Path) -> UPath:
    """A path object for the files under `location`. Its text is a URL that deltalake takes, and holds no SAS."""
    text = str(location)
    return object_path(parse_address(text)) if is_remote(text) else UPath(local_path(text))


def delta_options(location: str) -> dict[str, str]:
    """The `storage_options` that deltalake needs for a table under `location`. They hold secrets."""
    if not is_remote(location):
        return {}
    address = parse_address(location)
    address.check_fits_table()
    address.check_extra()
    return store_for(address).delta_options()


def deletes_in_batches(location: str) -> bool:
    """Whether deltalake can delete under `location`. On Azure it always sends a batch, which OneLake refuses."""
    if not is_remote(location):
        return True
    address = parse_address(location)
    return address.is_s3 or not address.with_account().is_onelake


def spark_location(location: str) -> str:
    """`location` as Hadoop spells it."""
    if not is_remote(location):
        return str(local_path(location))
    address = parse_address(location)
    place = f"s3a://{address.container}"
    if not address.is_s3:
        place = f"abfss://{address.container}@{address.with_account().served_host}"
    return f"{place}/{address.key}".rstrip("/")


def hadoop_options(location: str) -> dict[str, str]:
    """Hadoop's `fs.*` settings for `location`, scoped to its account or bucket. They hold secrets."""
    return store_for(parse_address(location)).hadoop_options() if is_remote(location) else {}


def hadoop_packages(location: str) -> tuple[str, ...]:
    """The Maven coordinates of the connector that Spark needs for `location`."""
    if not is_remote(location):
        return ()
    return (f"org.apache.hadoop:hadoop-{'aws' if parse_address(location).is_s3 else 'azure'}:{_HADOOP_VERSION}",)
