"""How the lineage and a commit's stamp name what a file source read: `sales.csv sha256:9f86...`."""

_BEFORE_DIGEST = " sha256:"


def file_lineage(name: str, digest: str) -> str:
    return f"{name}{_BEFORE_DIGEST}{digest}"


def has_digest(lineage: str) -> bool:
    return _BEFORE_DIGEST in lineage


def name_and_digest(lineage: str) -> tuple[str, str]:
    """The name is empty for an entry of another kind."""
    name, _, digest = lineage.rpartition(_BEFORE_DIGEST)
    return name, digest


def file_name_in(lineage: str) -> str:
    """All but the last word, which tells the content: a digest, or the version of a dataflow's snapshot."""
    return lineage.rpartition(" ")[0]
