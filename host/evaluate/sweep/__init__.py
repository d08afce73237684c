"""Cross-validating rules or any other settings, in parallel and resumably.

`search` runs the fits that `journal` does not hold yet, on `folds`, and returns a `result`.
"""

from cellfab.host.evaluate.sweep.result import SweepResult
from cellfab.host.evaluate.sweep.search import sweep

__all__ = ["SweepResult", "sweep"]
