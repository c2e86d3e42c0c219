import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skip here, such as for want of PostgreSQL, is a failure: it would let a broken upgrade pass unseen."""
    report = yield
    if report.skipped:
        report.outcome, report.longrepr = "failed", f"The release's tests may not skip: {report.longrepr}"
    return report
