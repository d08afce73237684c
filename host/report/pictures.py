"""The report's plots, as data URLs."""

import io
from base64 import b64encode
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from cellfab.model import Group, Reservoir
from cellfab.sim.golden.automaton import generation
from cellfab.sim.golden.encoder import planes

_INK = "#1f5fa8"
_CHANNELS_SHOWN = 6


def curve(name: str, values: Sequence[float], samples: Sequence[int] | None = None) -> str:
    """Plot a training curve against the passes made, or against the `samples` trained on."""
    figure = Figure(figsize=(4.4, 2.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(
        samples or range(1, len(values) + 1), values, color=_INK, marker="." * (len(values) < 40)
    )
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set_xlabel("training samples" if samples else "pass")
    if "accuracy" in name:
        axes.set_ylim(min(*values, 0.9) - 0.02, 1.01)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    return _data_url(figure)


def space_times(reservoir: Reservoir, samples: np.ndarray) -> list[str]:
    """For each sample, the generations of a few channels, from the encoder's output onwards."""
    channels = [(group, c) for group in reservoir.groups for c in range(group.n_channels)]
    most = max(group.steps[c] for group, c in channels)
    channels = [(group, c) for group, c in channels if group.steps[c] == most]
    picked = np.unique(np.linspace(0, len(channels) - 1, _CHANNELS_SHOWN).astype(int))
    shown = [channels[index] for index in picked]
    histories = [_generations(group, channel, samples) for group, channel in shown]
    return [_draw(shown, [history[s] for history in histories]) for s in range(len(samples))]


def _generations(group: Group, channel: int, samples: np.ndarray) -> np.ndarray:
    """Every generation of one channel, with shape (samples, generations, length)."""
    rows = [planes(group, samples)[:, channel]]
    for distance in group.distances[: group.steps[channel]]:
        rows.append(generation(rows[-1], group.rules[channel], distance, group.edges))
    return np.stack(rows, axis=1)


def _draw(shown: list[tuple[Group, int]], histories: list[np.ndarray]) -> str:
    figure = Figure(figsize=(4.4, 0.2 + 0.6 * len(shown)), layout="constrained")
    every_axes = figure.subplots(len(shown), squeeze=False).ravel()
    for axes, (group, channel), history in zip(every_axes, shown, histories, strict=True):
        picture, aspect = history.astype(float), "auto"
        if group.width < group.length:  # An image: its generations stand side by side.
            frames = picture.reshape(len(picture), -1, group.width)
            picture = np.hstack(list(np.pad(frames, [(0, 0), (0, 0), (1, 1)], constant_values=0.2)))
            aspect = "equal"
        axes.imshow(picture, "Blues", vmin=0, vmax=1, aspect=aspect, interpolation="nearest")
        distances = ", ".join(map(str, group.distances[: group.steps[channel]]))
        name = f"rule {group.rules[channel]}\nd = {distances}" if distances else "encoder"
        axes.set_ylabel(name, rotation=0, ha="right", va="center", fontsize=8)
        axes.set(xticks=[], yticks=[], frame_on=False)
    return _data_url(figure)


def _data_url(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=160)
    return "data:image/png;base64," + b64encode(content.getvalue()).decode()
