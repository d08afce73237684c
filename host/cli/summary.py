"""What `cellfab train` says about the data and the model."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from cellfab.host.cli.console import percent, show

if TYPE_CHECKING:
    from cellfab.host.data import Dataset


def about_data(data: "Dataset") -> dict[str, Any]:
    assert data.y is not None
    return {
        "files": data.files,
        "samples": len(data),
        "kind": data.schema.kind,
        "shape": data.schema.shape,
        "label": data.schema.label,
        "features": data.schema.features,
        "classes": dict(sorted(Counter(data.y.tolist()).items())),
        "notes": data.notes,
    }


def show_data(about: dict[str, Any]) -> None:
    from cellfab.host.data.errors import listed

    files, shape = about["files"], about["shape"]
    what = {
        "table": "rows of {} features",
        "series": "series of {} channel(s) by {} steps",
        "image": "images of {}x{}",
    }[about["kind"]].format(*shape)
    source = listed(files) if len(files) <= 3 else f"{len(files):,} files"
    columns = [f"columns: {listed(about['features'])}"] if about["features"] else []
    show("read", f"{source}: {about['samples']:,} {what}", *columns, *about["notes"])
    classes = [f"{label} ({count:,})" for label, count in about["classes"].items()]
    show("classes", f"{len(classes)}: {listed(classes, 10)}")


def show_result(result: dict[str, Any]) -> None:
    show("model", result["model"])
    if result["host_step"]:
        show("host step", f"{result['host_step']}, before a sample goes to a board")
    if result["measurement"]:
        _show_measurement(result["measurement"])
    else:
        show("accuracy", "not measured: no sample was held out")
    if ablation := result["ablation"]:
        arms = [f"{accuracy:.2%} {arm}" for arm, accuracy in ablation["accuracy"].items()]
        show("ablation", ", ".join(arms), ablation["verdict"])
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


def _show_measurement(measured: dict[str, Any]) -> None:
    from cellfab.host.data.sheet import listed

    count, trained_on = measured["samples"], measured["trained_on"]
    accuracy, low, high = (percent(x, count) for x in (measured["accuracy"], *measured["interval"]))
    again = "; the saved model was then trained on all" if measured["refitted"] else ""
    worst, unmeasured = measured["worst_class"], measured["unmeasured_classes"]
    show(
        "accuracy",
        f"{accuracy} (95% interval {low} to {high}) on {count:,} {measured['on']} samples, "
        f"after training on {trained_on:,}{again}",
        f"lowest recall: {percent(worst['recall'], worst['samples'])} "
        f"of the {worst['samples']:,} samples of {worst['label']}",
        *[f"not measured: {listed(unmeasured)}"] * bool(unmeasured),
    )
    if measured["split"]:
        show("held out", measured["split"])
    baselines, stored = measured["baselines"], measured["baselines"]["neighbours_stored"]
    among = f" among {stored:,}" if stored < trained_on else ""
    rivals = {
        f"the nearest neighbour{among}": baselines["nearest_neighbour"],
        "the commonest class": baselines["commonest_class"],
    }
    better = [name for name, share in rivals.items() if share > measured["accuracy"]]
    show(
        "baseline",
        ", ".join(f"{percent(share, count)} by {name}" for name, share in rivals.items()),
        *[f"the model is below the baseline of {' and '.join(better)}"] * bool(better),
    )
