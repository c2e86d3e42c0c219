"""Who a JDBC connection logs in as."""


def login_options(user: str | None, password: str | None) -> dict[str, str]:
    """As options, which Spark masks in plans, and never as part of the URL."""
    return {name: value for name, value in (("user", user), ("password", password)) if value}
