"""Benchmark tasks for `SequenceReservoir`, from the literature."""

import numpy as np

BLOG_CELLS = (23, 32, 40, 66, 92, 115, 140, 167, 173, 189)
"""Where the blog of defgsus puts the ten inputs of its XOR task, in a ring of 200."""


def to_bits(numbers: np.ndarray, width: int) -> np.ndarray:
    """Return each number's bits on a new last axis, least significant first."""
    return ((np.asarray(numbers)[..., None] >> np.arange(width)) & 1).astype(np.uint8)


def memory_task(n_bits: int = 5, distractor: int = 200) -> tuple[np.ndarray, np.ndarray]:
    """The 5-bit memory task, with every pattern: inputs (patterns, time, 4), targets (..., 3).

    Lines 0 and 1 carry a pattern and its complement. Line 2 is then held high, but for the last of
    `distractor` steps, when line 3 gives the cue. Output 2 says "waiting" until after the cue, when
    outputs 0 and 1 repeat the pattern.
    """
    patterns = to_bits(np.arange(2**n_bits), n_bits)
    lines = np.stack([patterns, 1 - patterns], axis=2)
    cue = n_bits + distractor - 1
    inputs = np.zeros((len(patterns), cue + 1 + n_bits, 4), np.uint8)
    inputs[:, :n_bits, :2] = lines
    inputs[:, n_bits:, 2] = 1
    inputs[:, cue] = (0, 0, 0, 1)
    targets = np.zeros((*inputs.shape[:2], 3), np.uint8)
    targets[:, : cue + 1, 2] = 1
    targets[:, cue + 1 :, :2] = lines
    return inputs, targets


def xor_task(n_bits: int = 5) -> tuple[np.ndarray, np.ndarray]:
    """Every number of `2 * n_bits` bits as input, with its low half XOR its high half as target."""
    inputs = to_bits(np.arange(4**n_bits), 2 * n_bits)
    return inputs, inputs[:, :n_bits] ^ inputs[:, n_bits:]
