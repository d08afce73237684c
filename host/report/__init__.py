"""One self-contained web page about a model."""

from cellfab.host.report.page import render_report

__all__ = ["render_report"]
