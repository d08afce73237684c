import csv
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)


def test_the_tutorial_runs(cli):
    """Commands that need a real board are only parsed."""
    printed = {}
    for line in "".join(blocks("sh")).splitlines():
        program, command, *args = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, ROOT / command, *args], check=True)
            continue
        outcome = cli(command, *args)
        assert outcome.status == 0, outcome.err
        printed[command] = outcome.out
    for line in "".join(blocks("console")).splitlines():
        assert cli(*shlex.split(line)[1:], "--help").status == 0, line
    assert "60 series of 6 axes by 119 time steps" in printed["train"]
    assert printed["predict"] == cli("predict", "gestures.cfab", "later/punch.csv").out
    assert float(re.search(r"([\d.]+)%", printed["evaluate"])[1]) > 90
    labels = [row["label"] for row in csv.DictReader(io.StringIO(printed["predict"]))]
    assert len(labels) == 20
    assert labels.count("punch") >= 18
    page = Path("report.html").read_text("utf-8")
    assert "Space-time pictures" in page
    assert "A curve of held-out accuracy" in page
    (snippet,) = blocks("python")
    exec(snippet, {})
