"""Column types that hand out zone-aware datetimes from zone-less columns."""

from datetime import UTC, datetime, tzinfo

from sqlalchemy import DateTime, Dialect, TypeDecorator

ZONE_ATTRIBUTE = "gss_zone"


class UtcTimestamp(TypeDecorator[datetime]):
    """Always stored in UTC, so that a change of clocks cannot age a heartbeat."""

    impl = DateTime
    cache_ok = True

    def zone(self, dialect: Dialect) -> tzinfo:
        return UTC

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value.astimezone(self.zone(dialect)).replace(tzinfo=None) if value and value.tzinfo else value

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        # A report reads these by the hundred thousand, and `replace` takes several times as long.
        return value and datetime.combine(value, value.time(), self.zone(dialect)).astimezone(UTC)


class LocalTimestamp(UtcTimestamp):
    """Stored in GSS_METADATA_TIMEZONE, which each store notes on its own dialect."""

    cache_ok = True

    def zone(self, dialect: Dialect) -> tzinfo:
        zone: tzinfo = getattr(dialect, ZONE_ATTRIBUTE)
        return zone
