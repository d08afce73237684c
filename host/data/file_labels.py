"""The class in a file's path: `punch.csv`, `punch.17.csv`, `punch_17.csv`, `punch/1.csv`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cellfab.host.data.cells import clean
from cellfab.host.data.labels import look_up
from cellfab.host.data.streams import plain_name


def file_labels(
    paths: Sequence[Path], classes: Sequence[object], label_from: str | None
) -> list[str | None]:
    """A label for each file. Given the `classes` of a model, it is one of those, or None."""
    folders = [clean(path.absolute().parent.name) for path in paths]
    stems = [clean(plain_name(path).stem) for path in paths]
    heads = [stem.split(".")[0] for stem in stems]
    bare = [re.sub(r"[ _-]*(\d+|\(\d+\))$", "", head) for head in heads]
    if classes:
        spellings = [folders] if label_from == "folder" else [stems, heads, bare, folders]
        found = zip(*(look_up(names, classes) for names in spellings), strict=True)
        return [next((str(classes[i]) for i in indices if i >= 0), None) for indices in found]
    if label_from == "folder" or (label_from is None and _folders_are_classes(folders, bare)):
        return list(folders)
    numbered = heads == stems and len(set(bare)) > 1 and min(Counter(bare).values()) > 1
    return list(bare if numbered else heads)


def _folders_are_classes(folders: list[str], names: list[str]) -> bool:
    if len(set(folders)) == 1:
        return False
    if len(set(names)) == 1 or "" in names:
        return True
    if len(set(zip(folders, names, strict=True))) > len(set(names)):
        raise ValueError(
            f"the folders ({folders[0]}) or the file names ({names[0]}) could be the classes; "
            "give --label-from folder or --label-from name"
        )
    return len(folders) > len(set(folders))
