"""`cellfab sweep`."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from cellfab.files import require_replaceable, starts_like, write_atomically
from cellfab.host.cli import options, summary
from cellfab.host.cli.console import show, show_json, show_table, tell
from cellfab.host.cli.options import check_output, file_options, sample_options, with_options
from cellfab.host.cli.predict import as_field
from cellfab.host.cli.settings import setting_options, share_options

if TYPE_CHECKING:
    from cellfab.host.data import Schema
    from cellfab.host.evaluate.sweep import SweepResult
    from cellfab.host.learn.estimator import ModelEstimator

_ROWS_SHOWN = 10
_TABLE, _PLOT, _CHECKPOINT = "sweep.csv", "sweep.png", "sweep.checkpoint"


@with_options(settings=setting_options, samples=sample_options, reading=file_options)
def sweep(
    data: options.Data,
    settings: dict[str, Any],
    samples: dict[str, Any],
    reading: dict[str, Any],
    rules: Annotated[
        str | None,
        Option(metavar="LIST", help="Like 30,90,100..110; or `all`, or `classes` for the 88."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="NAME=LIST", help="A setting and its values, like steps=1..4; repeat it."),
    ] = None,
    model: Annotated[
        Literal["corpse", "reservoir"] | None,
        Option(help="By default, the one that has the settings; for rules, the reservoir."),
    ] = None,
    folds: Annotated[
        int | None, Option(min=2, help="By default 5, and fewer of them on large data.")
    ] = None,
    test: options.Test = None,
    test_labels: options.TestLabels = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The folder of results; by default, one for this sweep."),
    ] = None,
    jobs: Annotated[int | None, Option(min=1, help="Processes; by default, one a core.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Cross-validate rules or other settings. Run it again to resume."""
    import joblib

    import cellfab
    from cellfab.host.cli.reading import read_sets
    from cellfab.host.evaluate.splits import Splitter
    from cellfab.host.evaluate.sweep.search import ENOUGH_HELD_OUT
    from cellfab.host.evaluate.tasks import TASKS
    from cellfab.host.evaluate.training import fit, measure, training_arrays

    share_options(settings, samples)
    grid = _grid(rules, vary or [], settings)
    training, testing, about, inputs = read_sets(data, test, test_labels, samples, reading)
    estimator = _estimator(model, samples["kind"], training.schema, settings, grid, seed)
    X, y = training_arrays(estimator, training)
    splitter = Splitter.of(training, seed)
    cv = splitter.folds(folds, enough=ENOUGH_HELD_OUT)
    # Named after what it measures, so that the same sweep resumes and another replaces nothing.
    output = output or Path(f"sweep-{joblib.hash((X, y, cv, seed, estimator, grid))[:8]}")
    with _folder(output, inputs):
        if not as_json:
            summary.show_data(about)
            show("folds", splitter.method)
            show("model", " ".join(repr(estimator).split()))
        tell(f"finished fits are kept in {output}; if interrupted, run the same command again")
        how = {"n_jobs": jobs or -1, "scheduler": scheduler, "checkpoint": output / _CHECKPOINT}
        found = cellfab.sweep(estimator, X, y, grid, cv=cv, verbose=True, random_state=seed, **how)
        _write(found, output)
    tested = None
    if testing:
        best = fit(estimator.set_params(**found.best_params), training, tell)
        tested = measure(best, testing).figure
        if tested is None:
            tell("--test gives no figure, since its samples all have the same label or value")
    if as_json:
        rows = found.table.astype(object).where(found.table.notna(), None).to_dict("records")
        scores = {
            "score": found.best_score,
            "no_ca": found.no_ca,
            "test_accuracy": tested,
            "measure": TASKS[training.schema.task].measure,
        }
        counts = {"folds": found.n_folds, "split": splitter.method, "resumed": found.n_resumed}
        show_json(
            {"best": found.best_params, **scores, **counts, "output": str(output), "table": rows}
        )
    else:
        _show(found, tested, estimator, output, TASKS[training.schema.task].measure)


def _grid(rules: str | None, vary: list[str], fixed: dict[str, Any]) -> dict[str, list[Any]]:
    from cellfab.host.reservoir import RULE_CLASSES

    grid: dict[str, list[Any]] = {}
    if rules is not None or not vary:
        named = {None: ",".join(map(str, RULE_CLASSES)), "all": "0..255"}
        vary = [f"rule={named.get(None if rules == 'classes' else rules, rules)}", *vary]
    for entry in vary:
        name, _, listed = entry.partition("=")
        # A comma inside brackets belongs to a value, such as an image's shape.
        words = [word.strip() for word in re.split(r",(?![^(\[]*[)\]])", listed)]
        if not (name := name.strip().replace("-", "_")) or not all(words):
            raise ValueError(f"--vary takes NAME=VALUE,VALUE,..., got {entry!r}")
        if name in grid or name in fixed:
            raise ValueError(f"{name} is given twice: vary it or set it, and use --vary for others")
        grid[name] = list({repr(v): v for word in words for v in _values(word)}.values())
    if "rate" in grid:
        raise ValueError("the files are resampled once, so run a sweep for each --rate")
    if wrong := [r for r in grid.get("rule", ()) if r is not None and r not in range(256)]:
        raise ValueError(f"a rule is a number in 0..255, got {wrong[0]!r}")
    return grid


def _values(word: str) -> Sequence[Any]:
    from cellfab.host.evaluate.sweep.search import MOST_SETTINGS

    if not (ends := re.fullmatch(r"(\d+)\.\.(\d+)", word)):
        return list(setting_options(assignments=[f"value={word}"]).values())
    if not 0 <= int(ends[2]) - int(ends[1]) < MOST_SETTINGS:
        raise ValueError(f"{word} must run upwards, over at most {MOST_SETTINGS:,} values")
    return range(int(ends[1]), int(ends[2]) + 1)


def _estimator(
    model: str | None,
    stated_kind: str | None,
    schema: "Schema",
    settings: dict[str, Any],
    grid: dict[str, list[Any]],
    seed: int,
) -> "ModelEstimator":
    """The estimator that `train` would use. A sweep of rules takes the flat reservoir or `ga`."""
    import cellfab
    from cellfab.host.estimators import new_estimator

    kind, first = schema.kind, {name: values[0] for name, values in grid.items()}
    settings = {"random_state": seed, **settings, **first}
    if "rule" in grid:
        if model is None and settings.keys() <= cellfab.ReservoirClassifier().get_params().keys():
            model = "reservoir"
        for_images = {"n_channels", "pool", "shifts", "select", "image_shape"} & settings.keys()
        if kind == "image" and stated_kind is None and not for_images:
            kind = "flat"
    estimator = new_estimator(schema.task, model, kind, settings, schema.rate_hz)
    if (
        "rule" in grid
        and isinstance(estimator, cellfab.CorpseClassifier)
        and "solver" not in settings
    ):
        estimator.set_params(solver="ga")
    defaults = type(estimator)().get_params()
    return estimator.set_params(**{name: defaults[name] for name in grid})


@contextmanager
def _folder(folder: Path, inputs: list[str | None]) -> Iterator[None]:
    """Make the folder of results, and take it away again if the sweep ends with no fit done."""
    from cellfab.host.evaluate.sweep.checkpoint import Checkpoint

    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    for name in (_TABLE, _PLOT, _CHECKPOINT):
        check_output(folder / name, inputs)
        require_replaceable(folder / name, is_ours=starts_like(folder / _CHECKPOINT, b"cellfab "))
    try:
        yield
    finally:
        if is_new and not Checkpoint(folder / _CHECKPOINT).trials:
            (folder / _CHECKPOINT).unlink()
            folder.rmdir()


def _write(found: "SweepResult", folder: Path) -> None:
    table = found.table.copy()
    for name in found.best_params:
        table[name] = [as_field(str(settings[name])) for settings in found.settings]
    write_atomically(folder / _TABLE, table.to_csv(index=False, float_format="%.6g").encode())
    found.plot(folder / _PLOT)


def _show(
    found: "SweepResult",
    tested: float | None,
    estimator: "ModelEstimator",
    folder: Path,
    measure: str,
) -> None:
    from cellfab.host.cli.figures import spelt

    resumed = f"; {found.n_resumed:,} fits came from the checkpoint" if found.n_resumed else ""
    show(
        "tried",
        f"{len(found.table):,} settings on {found.n_folds} fold(s), "
        f"{found.n_validation:,} validation samples{resumed}",
    )
    rows = [[*found.best_params, measure, "std", "seconds"]]
    best = found.table.dropna(subset="score").head(_ROWS_SHOWN)
    for settings, row in zip(found.settings, best.itertuples(), strict=False):
        spread = spelt(row.std, measure) if found.n_folds > 1 else "-"
        rows.append([*settings.values(), spelt(row.score, measure), spread, f"{row.seconds:.2f}"])
    show_table(rows)
    if found.no_ca is not None:
        show("no CA", f"{spelt(found.no_ca, measure)} with the best settings and steps=0")
    chosen = {k: v for k, v in estimator.get_params().items() if k in ("kind", "solver")}
    words = [w for n, v in (chosen | found.best_params).items() for w in ("--set", f"{n}={v}")]
    show("best", f"{spelt(found.best_score, measure)}; for `cellfab train`: {shlex.join(words)}")
    if tested is not None:
        show("test", f"{spelt(tested, measure)} with the best settings, trained on all the data")
    show("saved", f"{folder / _TABLE}, {folder / _PLOT}")
