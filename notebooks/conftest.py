"""Tells nbval to compare the wording of tables and prose. Their numbers have tolerances."""


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "text/markdown")
