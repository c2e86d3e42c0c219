"""The kinds of dataset that sequences are run on."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Shape:
    mode: str
    watermark: bool = False
    lookback: int = 0
    files: bool = False
    quarantines: bool = False
    deletes: str = "ignore"

    @property
    def is_keyed(self):
        return self.mode in ("merge", "scd2")

    @property
    def keeps_history(self):
        """Whether its table holds what its source cannot give again."""
        return self.mode in ("snapshot", "scd2") or (self.mode == "append" and not self.watermark)

    @property
    def quarantines_each_day(self):
        return not (self.watermark or self.is_keyed or self.files)

    def contract(self, name):
        contract = {"write": {"mode": self.mode, "keys": ["id"] if self.is_keyed else [], "deletes": self.deletes}}
        contract["source"] = {"file": name} if self.files else {"connection": "db", "table": name}
        if self.watermark:
            contract["watermark"] = {"column": "minute", "type": "long"}
        if self.lookback:
            contract["watermark"] = {"column": "changed_at", "type": "timestamp", "lookback_minutes": self.lookback}
        if self.quarantines:
            contract["checks"] = [{"sql": "serial % 4 <> 0", "on_failure": "quarantine"}]
        return contract

    def sets_aside(self, row):
        return self.quarantines and row["serial"] % 4 == 0


_UNCHECKED = [
    Shape("append", watermark=True),
    Shape("merge", watermark=True),
    Shape("scd2", watermark=True),
    Shape("merge", watermark=True, lookback=3),
    Shape("scd2", watermark=True, lookback=3),
    Shape("append", files=True),
    Shape("append"),
    Shape("overwrite"),
    Shape("merge"),
    Shape("scd2"),
    Shape("snapshot"),
    Shape("merge", watermark=True, deletes="hard"),
    Shape("merge", watermark=True, lookback=3, deletes="soft"),
    Shape("scd2", watermark=True, deletes="hard"),
    Shape("merge", deletes="soft"),
]
SHAPES = [*_UNCHECKED, *(replace(shape, quarantines=True) for shape in _UNCHECKED)]
