"""A pytest plugin for CI, where a test against a real host has to run."""

import pytest


def _fail(report):
    report.outcome, report.longrepr = "failed", f"This may not be skipped in CI. {report.longrepr[2]}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and item.get_closest_marker("host"):
        _fail(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    """A module that skips itself never shows its markers."""
    report = yield
    if report.skipped:
        _fail(report)
    return report
