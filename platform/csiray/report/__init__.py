"""The report: tables, figures and HTML, from a run's folder alone."""

from csiray.report.terminal import summarize
from csiray.report.writing import write_report

__all__ = ["summarize", "write_report"]
