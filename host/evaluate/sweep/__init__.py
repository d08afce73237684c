"""Cross-validating rules or any other settings, in parallel and resumably.

`search` runs the fits that the `checkpoint` does not hold yet, and returns a `result`.
"""

from cellfab.host.evaluate.sweep.result import SweepResult
from cellfab.host.evaluate.sweep.search import sweep

__all__ = ["SweepResult", "sweep"]
