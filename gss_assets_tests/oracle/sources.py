"""A source that keeps its rows both in memory, for the model, and where the product reads them."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(2026, 1, 1, tzinfo=UTC)


def moment(minute):
    return _EPOCH + timedelta(minutes=minute)


class Rows:
    """Makes each version of a row."""

    def __init__(self):
        self.minute, self._serial, self.added_columns = 10, 0, {}

    def _new_row(self, key, minutes_late=0):
        self._serial += 1
        self.minute += not minutes_late
        minute = self.minute - max(minutes_late - 1, 0)
        row = {"id": key, "serial": self._serial, "minute": minute, "changed_at": moment(minute)}
        return row | dict.fromkeys(self.added_columns, self._serial)


class DatabaseTable(Rows):
    def __init__(self, database, name):
        super().__init__()
        self._database, self._name, self.by_id = database, name, {}
        database.run(f"CREATE TABLE {name} (id INTEGER, serial INTEGER, minute INTEGER, changed_at TIMESTAMP)")

    def put(self, key, minutes_late=0):
        """Insert or update. A change that is one minute late ties with the newest."""
        row = self.by_id[key] = self._new_row(key, minutes_late)
        values = ", ".join(f"'{str(value).removesuffix('+00:00')}'" for value in row.values())
        self._database.run(f"DELETE FROM {self._name} WHERE id = {key}; INSERT INTO {self._name} VALUES ({values})")

    def delete(self, key):
        del self.by_id[key]
        self._database.run(f"DELETE FROM {self._name} WHERE id = {key}")

    def add_column(self, name, default):
        self.added_columns[name] = default
        self._database.run(f"ALTER TABLE {self._name} ADD COLUMN {name} INTEGER DEFAULT {default or 'NULL'}")
        if default:
            self.by_id = {key: row | {name: default} for key, row in self.by_id.items()}

    def remove(self):
        self._database.run(f"DROP TABLE {self._name}")


class Folder(Rows):
    def __init__(self, path):
        super().__init__()
        self._path, self._files_made = path, 0
        self.files = []
        """The path, the name of the content, and the rows of each file, the latest last."""
        self.arrivals = set()
        """The contents that have come since the last successful load."""
        path.mkdir(parents=True)

    def deliver(self, keys):
        rows = [self._new_row(key) for key in keys]
        self.arrivals.add(content := f"file {self._files_made + 1}")
        self.deliver_again(content, rows)

    def deliver_again(self, content, rows):
        self._files_made += 1
        path = self._path / f"v{self._files_made:03}.csv"
        path.write_text("".join(",".join(map(str, line)) + "\n" for line in (rows[0], *map(dict.values, rows))))
        self.files.append((path, content, rows))

    def archive_latest(self):
        self.files.pop()[0].unlink()

    def add_column(self, name, default):
        self.added_columns[name] = default

    def remove(self):
        while self.files:
            self.archive_latest()
