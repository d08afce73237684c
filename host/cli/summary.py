"""What `cellfab train` says about the data and the model."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from cellfab.host.cli.console import show

if TYPE_CHECKING:
    from cellfab.host.data import Dataset
    from cellfab.host.evaluate.training import Measurement


def about_data(data: "Dataset") -> dict[str, Any]:
    assert data.y is not None
    task, y, classes, targets = data.schema.task, data.y, {}, {}
    if task == "regress":
        columns = zip(data.schema.targets, y.reshape(len(y), -1).T, strict=True)
        targets = {name: (float(values.min()), float(values.max())) for name, values in columns}
    else:
        classes = dict(sorted(Counter(y.tolist()).items()))
    return {
        "task": task,
        "targets": targets,
        "files": data.files,
        "samples": len(data),
        "kind": data.schema.kind,
        "shape": data.schema.shape,
        **({"rate_hz": data.schema.rate_hz} if data.schema.kind == "audio" else {}),
        "label": data.schema.label,
        "features": data.schema.features,
        "classes": classes,
        "notes": data.notes,
    }


def show_data(about: dict[str, Any]) -> None:
    from cellfab.host.data.errors import listed

    files, shape = about["files"], about["shape"]
    what = {
        "table": "rows of {} features",
        "series": "series of {} axes by {} time steps",
        "audio": "sounds of {1:,} time steps at {rate:,} Hz",
        "image": "images of {}x{}",
    }[about["kind"]].format(*shape, rate=about.get("rate_hz"))
    source = listed(files) if len(files) <= 3 else f"{len(files):,} files"
    columns = [f"columns: {listed(about['features'])}"] if about["features"] else []
    show("read", f"{source}: {about['samples']:,} {what}", *columns, *about["notes"])
    counts = about["classes"]
    if about["task"] == "regress":
        ranges = [f"{name} ({_range(*ends)})" for name, ends in about["targets"].items()]
        show("task", f"regress: {listed(ranges)}")
    elif about["task"] == "detect":
        unused = f"; {counts[-1]:,} anomalies serve only to measure it" if -1 in counts else ""
        show("task", f"detect: learns from {counts.get(1, 0):,} normal samples{unused}")
    else:
        classes = [f"{label} ({count:,})" for label, count in counts.items()]
        show("classes", f"{len(classes)}: {listed(classes, 10)}")


def _range(low: float, high: float) -> str:
    """Four digits, or more if it takes more to tell the ends apart."""
    digits = next((n for n in (4, 8, 12) if f"{low:.{n - 2}g}" != f"{high:.{n - 2}g}"), 16)
    return f"{low:.{digits}g} to {high:.{digits}g}"


def show_result(result: dict[str, Any], measured: "Measurement | None", measure: str) -> None:
    from cellfab.host.cli.figures import show_ablation, show_measurement

    show("model", result["model"])
    if result["host_step"]:
        show("host step", f"{result['host_step']}, before a sample goes to a board")
    if count := result["outliers"]:
        show(
            "outliers", f"{count:,} target(s) far from the rest, which no input explains, left out"
        )
    if measured:
        show_measurement(measured, measure)
    else:
        show(measure, "not measured: no sample was held out")
    if result["ablation"]:
        show_ablation(result["ablation"])
    cost = result["board"]
    if cost["problem"]:
        show("board", f"{cost['board']}: {cost['problem']}")
    else:
        used, available = cost["usage"]["memory words"]
        show(
            "board",
            f"{cost['board']}: {used * 8:,} of {available * 8:,} bytes of model memory",
            f"latency about {cost['clocks']:,} clocks ({cost['latency_us']:,.0f} us) a sample, "
            f"and {cost['link_us']:,.0f} us on the link",
        )
    show("saved", result["output"])
