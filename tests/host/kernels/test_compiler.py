import os
import shutil
import subprocess
import sys
from pathlib import Path

import cellfab

HEADER = "from cellfab.host.kernels.compiler import kernel\n"
CALLER = """
from callee import callee
from constants import OFFSET

@kernel
def caller():
    return callee() + OFFSET
"""
TRAIN = """
import cellfab
from cellfab import CorpseClassifier, ReservoirClassifier
X, y = [[0], [1]] * 4, [0, 1] * 4
clf = CorpseClassifier(solver="ga", generations=3, random_state=0).fit(X, y)
print(cellfab.__path__[0], clf.score(X, y))
"""


def run(code, folder, environment):
    options = {"cwd": folder, "env": environment, "text": True, "timeout": 600}
    return subprocess.check_output([sys.executable, "-B", "-c", code], **options).strip()


def test_a_kernel_is_cached_until_a_callee_or_a_constant_in_another_file_changes(tmp_path):
    def result_and_cache_hits(value, offset):
        callee = f"@kernel(inner=True)\ndef callee():\n    return {value}\n"
        (tmp_path / "callee.py").write_text(HEADER + callee)
        (tmp_path / "constants.py").write_text(f"OFFSET = {offset}\n")
        code = "from caller import caller; print(caller(), len(caller.stats.cache_hits))"
        return run(code, tmp_path, os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})

    (tmp_path / "caller.py").write_text(HEADER + CALLER)
    assert result_and_cache_hits(1, 10) == "11 0"
    assert result_and_cache_hits(1, 10) == "11 1"
    assert result_and_cache_hits(2, 10) == "12 0"
    assert result_and_cache_hits(2, 20) == "22 0"


def test_an_install_with_nowhere_to_cache_trains(tmp_path):
    # Permissions do not stop root, so a file stands where each cache folder would go.
    install, home = tmp_path / "cellfab", tmp_path / "home"
    shutil.copytree(Path(cellfab.__file__).parent, install, ignore=lambda *_: ["__pycache__"])
    for blocked in [home, *(path.parent / "__pycache__" for path in install.rglob("__init__.py"))]:
        blocked.touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(home))
    assert run(TRAIN, tmp_path, os.environ | folders) == f"{install} 1.0"
    assert not list(tmp_path.rglob("*.nbi"))
