"""Labels, from their text to the values that a model has."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from cellfab.host.data.cells import MISSING, clean, key
from cellfab.host.data.limits import LIMITS

_WHOLE = re.compile(r"[-+]?(0|[1-9]\d{0,14})([.,]0*)?|[-+]?\d\.\d+[eE][-+]?\d\d?", re.ASCII)


def label_key(label: object) -> int | str:
    """What is left of a label however a program saved it: 1 for 1.0, True for TRUE."""
    text = clean(str(label))
    if _WHOLE.fullmatch(text) and (number := float(text.replace(",", "."))).is_integer():
        return int(number) if abs(number) < 1e15 else text
    return text.capitalize() if text.lower() in ("true", "false") else text


def make_labels(words: Sequence[object], codes: np.ndarray) -> np.ndarray:
    """The label `words[code]` for each code: integers if all are whole numbers, else text."""
    keys = [label_key(word) for word in words]
    if all(isinstance(one, int) for one in keys):
        return np.array(keys, np.int64)[codes]
    # Objects, since numpy's own strings would give every row the room of the longest label.
    return np.array([str(one) for one in keys], object)[codes]


def distinct_labels(y: np.ndarray) -> tuple[list[object], np.ndarray]:
    """The labels in order of first use, and each sample's index into them."""
    codes, labels = pd.factorize(y, use_na_sentinel=False)
    return labels.tolist(), codes


def check_present(y: np.ndarray, place: Callable[[int], str]) -> None:
    """Refuse a missing label."""
    words, codes = distinct_labels(y)
    for code, word in enumerate(words):
        if word in MISSING:
            raise ValueError(
                f"{place(int(np.argmax(codes == code)))}: the label is missing ({word!r}); "
                "fill it in or delete the row"
            )


def check_classes(y: np.ndarray, place: Callable[[int], str], what: str, *, exact: bool) -> None:
    """Refuse labels that cannot be meant as classes to train on."""
    words, codes = distinct_labels(y)
    if len(words) > LIMITS["classes"] or (not exact and len(words) > max(20, len(y) / 2)):
        hint = "" if len(words) > LIMITS["classes"] else " or accept it with --exact-labels"
        raise ValueError(
            f"{what} has {len(words):,} different values in {len(y):,} samples, too many to be "
            f"classes (the limit is {LIMITS['classes']:,}); name the label with --label{hint}"
        )
    counts = Counter(dict(zip(map(str, words), np.bincount(codes).tolist(), strict=True)))
    last = y[-1]
    if not exact and isinstance(last, str) and counts[last] == 1:
        for whole in (word for word in counts if counts[word] > 3 and word.startswith(last)):
            raise ValueError(
                f"{place(len(y) - 1)}: label {last!r} looks like {whole!r} cut off; "
                "mend it, or give --exact-labels if it is a class"
            )
    for slip, usual in ({} if exact else slips(counts)).items():
        raise ValueError(
            f"{place(int(np.argmax(y == slip)))}: label {slip!r} looks like {usual!r}; "
            "spell them alike, or give --exact-labels if they are two classes"
        )


def slips(counts: Counter[str]) -> dict[str, str]:
    """Each rare spelling of a commoner word, with that word. Common ones are meant: hid, hId."""
    commonest: dict[str, str] = {}
    found = {}
    for word, count in counts.most_common():
        usual = commonest.setdefault(key(word), word)
        if usual != word and len(word) > 1 and 4 * count <= counts[usual]:
            found[word] = usual
    return found


def look_up(words: Sequence[object], known: Sequence[object]) -> list[int]:
    """Each word's index among the known ones, or -1. Case and spacing count only to break a tie."""
    spelt = [str(label_key(one)) for one in known]
    exact = {text: index for index, text in enumerate(spelt)}
    # A spreadsheet drops the zeros of 007.
    loose = {key(text).lstrip("0"): index for text, index in exact.items() if len(text) > 1}
    texts = [str(label_key(word)) for word in words]
    return [exact.get(text, loose.get(key(text).lstrip("0"), -1)) for text in texts]


def match_classes(y: np.ndarray, classes: Sequence[object]) -> np.ndarray:
    """Labels as the model spells them. Those that it does not know stay as they are."""
    words, codes = distinct_labels(y)
    found = zip(words, look_up(words, classes), strict=True)
    return np.array([word if index < 0 else classes[index] for word, index in found], object)[codes]
