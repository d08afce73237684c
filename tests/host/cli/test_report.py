import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import numpy as np
import pytest

from cellfab.host.report import pictures

# The page allows no script, so a frame beside it reports what the browser made of it.
INSPECTOR = """<iframe src="report.html" width="1000"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
  const texts = query => all(query).map(element => element.textContent);
  document.querySelector("pre").textContent = JSON.stringify({
    labels: texts("#classes th[scope=row]"),
    matrix: texts("#confusion td").map(Number),
    kappa: texts("#kappa")[0],
    arms: all("#ablation tr").length,
    captions: texts("#cells svg text, #cells figcaption"),
    files: texts("#files td").slice(0, 2),
    mistakes: texts("#mistakes figure p"),
    hostStep: texts("#host-step")[0],
    unfolded: all("details[open]").length,
    curves: all("#training img").length,
    board: texts("#board td")[0],
    markup: all("b, script, link").length,
    unloaded: all("img").filter(i => !i.naturalWidth || !i.src.startsWith("data:")).length,
    overflow: page.documentElement.scrollWidth > frames[0].innerWidth,
  });
};
</script>"""


@pytest.fixture(scope="module")
def chromium():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if found is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs Chromium on PATH: apt install chromium, or brew install chromium")
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --allow-file-access-from-files"
    )
    return [
        found,
        *flags.split(),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and not os.geteuid()),
    ]


def inspect(chromium):
    (page := Path("inspector.html").absolute()).write_text(INSPECTOR)
    command = [
        *chromium,
        f"--user-data-dir={page.with_name('profile')}",
        "--dump-dom",
        page.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(unescape(re.search(r"<pre>(.+?)</pre>", dom)[1]))


@pytest.mark.parametrize("engine", ["corpse", "reservoir"])
def test_the_report_in_a_browser(cli, chromium, flowers, engine):
    flowers.rename(columns=lambda name: name.replace("petal", "<b>p")).to_csv("t.csv", index=False)
    assert cli("train", "t.csv", "--model", engine, "--holdout", "0").status == 0
    lines = Path("t.csv").read_text("utf-8").splitlines(keepends=True)
    lines[8] = lines[8].replace("<b>x</b>", "=1+1")
    Path("t.csv").write_text("".join(lines), "utf-8")
    assert cli("report", "model.cfab", "t.csv", "-o", "report.html").status == 0
    expected = json.loads(cli("evaluate", "model.cfab", "t.csv", "--json").out)
    page = inspect(chromium)
    assert page["labels"] == ["<b>x</b>", "=1+1", "a,b größe"]
    assert page["matrix"] == np.ravel(expected["confusion"]).tolist()
    assert page["kappa"] == f"{expected['kappa']:.3f}"
    assert page["files"] == ["150", f"{expected['accuracy']:.1%}"]
    assert page["mistakes"][0] == "t.csv, line 9"
    assert ("scaling floats" if engine == "corpse" else "encoding values") in page["hostStep"]
    assert page["unfolded"] == 0
    assert page["arms"] == 3
    assert "<b>x</b>" in page["captions"]
    assert page["curves"] > 0
    assert page["board"].endswith("of 16,384")
    assert (page["markup"], page["unloaded"], page["overflow"]) == (0, 0, False)


def test_the_threshold_curve_shows_anomalies_that_lie_far_off(monkeypatch):
    monkeypatch.setattr(pictures, "_data_url", lambda figure: figure.axes[0])
    axes = pictures.thresholds(np.append(np.arange(1.0, 10), -1e6), np.arange(10) < 9)
    (levels, alarms), (_, found) = (line.get_data() for line in axes.lines[:2])
    assert -100 < levels[0] < 0 and (found == 1).all()
    assert np.interp([0, 3.5], levels, alarms).tolist() == pytest.approx([0, 3 / 9])
