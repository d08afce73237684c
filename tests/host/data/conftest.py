from pathlib import Path

import pytest

from cellfab.host.data import Options, Schema, read


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Writes files into an empty folder and reads them, as training data or for a `trained` one.

    `files` is the content of one file, or maps names to contents, or to functions that write them.
    """
    monkeypatch.chdir(tmp_path)

    def load(files, *paths, trained=None, labelled=True, **options):
        files = files if isinstance(files, dict) else {"table.csv": files}
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            if callable(content):
                content(name)
            else:
                Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        paths = paths or dict.fromkeys(Path(name).parts[0] for name in files)
        known = {}
        if trained:
            schema = Schema.from_dict(trained.schema.to_dict())
            classes = sorted(set(trained.y.tolist())) if schema.task == "classify" else []
            known = {"schema": schema, "classes": classes}
        return read(list(paths), Options(**options), labelled=labelled, **known)

    return load
