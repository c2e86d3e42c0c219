import pytest

from gss_assets.model.estate import Estate, Node
from gss_assets.model.load import Connection, LoadSpec
from gss_assets.model.names import NodeKey
from gss_assets.model.pipeline import Pipeline
from gss_assets.planning.rebuilds import rebuild_advice

KEY = NodeKey("p", "d")
MARK = {"watermark": {"column": "at", "type": "timestamp"}}


def write(mode, **more):
    return {"write": {"mode": mode, "keys": ["id"] if mode in ("merge", "scd2") else []} | more}


def reading(query, **more):
    return {"source": {"connection": "c", "query": query, **more}}


CDC = MARK | write("merge")


def estate(zone="UTC", parameters=None, **contract):
    load = LoadSpec.model_validate({"target": "a.b"} | reading("SELECT * FROM t WHERE n > $n") | contract)
    connections = {"c": Connection(type="sqlite", url_env="URL", timezone=zone)}
    pipelines = {"p": Pipeline("p", parameters=parameters or {"n": 1})}
    return Estate({KEY: Node(KEY, load=load)}, pipelines=pipelines, connections=connections)


@pytest.mark.parametrize(
    ("old", "change", "words"),
    [
        (CDC, reading("SELECT id FROM t"), "what it reads changes"),
        (write("merge"), reading("SELECT id FROM t"), "what it reads changes"),
        (CDC, {"parameters": {"n": 2}}, "a parameter of its query"),
        (CDC, {"zone": "Asia/Tokyo"}, "timezone"),
        (CDC, {"parquet_date_fix": {"columns": ["at"], "cutoff_date": "1900-01-01"}}, "date fix"),
        (CDC, {"checks": [{"not_null": "n", "on_failure": "quarantine"}]}, "quarantine checks"),
        (CDC, {"watermark": {"column": "id", "type": "long"}}, "watermark's column"),
        (CDC, write("merge", keys=["id", "n"]), "keys change"),
        (write("merge", deletes="soft"), write("merge", deletes="hard"), "marks"),
        (MARK | write("append"), write("merge"), "from append to merge"),
        (write("merge"), write("scd2"), "--full-refresh --discard-history"),
        (write("scd2"), write("merge"), "--full-refresh --discard-history"),
        (write("scd2"), write("overwrite"), "drops the earlier loads"),
        (write("snapshot"), write("overwrite"), "needs a new target"),
    ],
)
def test_a_change_that_stored_rows_would_not_follow(old, change, words):
    assert words in rebuild_advice(estate(**old), estate(**old | change), KEY)


@pytest.mark.parametrize(
    ("old", "change"),
    [
        (CDC, write("merge", deletes="hard")),
        (CDC, write("merge", deletes="soft")),
        (CDC, reading("SELECT *\nFROM t -- all\nWHERE n>$n;", partitions={"column": "id", "count": 2})),
        (CDC, {"parameters": {"n": 1, "unused": 2}}),
        (CDC, {"checks": [{"not_null": "n"}]}),
        (CDC, {"watermark": MARK["watermark"] | {"lookback_minutes": 5}}),
        (write("merge"), MARK),
        (write("overwrite"), write("merge")),
        *(
            (mode, reading("SELECT 1"))
            for mode in (*map(write, ("overwrite", "snapshot", "scd2", "append")), write("merge", deletes="hard"))
        ),
    ],
)
def test_a_change_that_the_next_load_takes(old, change):
    assert rebuild_advice(estate(**old), estate(**old | change), KEY) is None
