"""Kernels of the linear readout over packed bits. Like the gateware, they skip the zeros.

Weights have a row for each bit, padded to whole vectors, so one addition serves 16 classes.
"""

import numpy as np

from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.simd import LANES, convert, load, load_half, splat, store

_BITS = (np.arange(256)[:, None] >> np.arange(8)) & 1
_ONES_FIRST = np.argsort(-_BITS, axis=1, kind="stable").astype(np.int32).ravel()
"""For each byte, eight bit positions, starting with those of its ones."""
_N_ONES = _BITS.sum(axis=1).astype(np.uint8)


def whole_vectors(count: int) -> int:
    """Round a number of lanes up to whole vectors."""
    return -(-count // LANES) * LANES


@kernel(inner=True)
def _list_ones(octets: np.ndarray, ones: np.ndarray) -> int:
    """Write the positions of the ones, by table and so without a branch; return their number."""
    count = 0
    for at in range(len(octets)):
        octet = octets[at]
        store(ones, count, load_half(_ONES_FIRST, 8 * octet) + 8 * at)
        count += _N_ONES[octet]
    return count


@kernel(allocates=True)
def add_scores(octets: np.ndarray, weights: np.ndarray, scores: np.ndarray) -> None:
    """Add to each row of int32 `scores` the rows of int8 `weights` that its bits pick."""
    ones, stride = np.empty(8 * octets.shape[1] + 8, np.int32), weights.shape[1]
    for row in range(len(octets)):
        count = _list_ones(octets[row], ones)
        for lane in range(0, stride, LANES):
            total = load(scores, row * stride + lane)
            # 256 weights cannot overflow an int16, which is twice as quick to add.
            for first in range(0, count, 256):
                part = splat(np.int16(0))
                for k in range(first, min(first + 256, count)):
                    at = ones[np.uintp(k)] * stride + lane
                    part = part + convert(load(weights, at), np.int16)
                total = total + convert(part, np.int32)
            store(scores, row * stride + lane, total)


@kernel(inner=True)
def _sum_rows(weights: np.ndarray, ones: np.ndarray, count: int, sums: np.ndarray) -> None:
    """Add up the rows `ones[:count]`, in two chains that the processor can overlap."""
    stride = len(sums)
    for lane in range(0, stride, LANES):
        even = odd = splat(np.float32(0))
        for k in range(1, count, 2):
            even = even + load(weights, ones[np.uintp(k - 1)] * stride + lane)
            odd = odd + load(weights, ones[np.uintp(k)] * stride + lane)
        if count % 2:
            even = even + load(weights, ones[count - 1] * stride + lane)
        store(sums, lane, even + odd)


@kernel(inner=True)
def _softmax(scores: np.ndarray, label: int, descent: np.ndarray) -> float:
    """Write the negative gradient of the cross-entropy to `descent`, and return the loss."""
    top, total = scores[0], 0.0
    for score in scores:
        top = max(top, score)
    for c in range(len(scores)):
        descent[c] = np.exp(scores[c] - top)
        total += descent[c]
    for c in range(len(scores)):
        descent[c] = (c == label) - descent[c] / total
    return np.log(total) + top - scores[label]


@kernel(inner=True)
def _hinge(scores: np.ndarray, label: int, descent: np.ndarray) -> float:
    """Write the negative gradient of the hinge loss to `descent`, and return the loss."""
    rival = label
    for c in range(len(scores)):
        descent[c] = 0
        if scores[c] > scores[rival]:
            rival = c
    descent[label] += 1
    descent[rival] -= 1
    return scores[rival] - scores[label]


@kernel(allocates=True)
def descend(
    octets: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
    masks: np.ndarray,
    mask_starts: np.ndarray,
    margin: float,
    hinge: bool,
    weights: np.ndarray,
    bias: np.ndarray,
    bias_gain: float,
) -> float:
    """Make one pass of SGD over the rows in `order`, and return the summed loss.

    Each row is ANDed with a stretch of `masks`, which is dropout. The features are centred without
    losing their sparsity: the last column of `weights` holds their means, and the steps along the
    means are summed in `drift` and applied once, at the end.
    """
    n_classes, stride = len(bias), weights.shape[1]
    kept = np.empty(octets.shape[1], np.uint8)
    ones = np.empty(8 * len(kept) + 8, np.int32)
    sums, descent = np.zeros(stride, np.float32), np.zeros(stride, np.float32)
    scores, drift, at_mean = np.zeros(n_classes), np.zeros(n_classes), np.zeros(stride)
    for feature in range(len(weights)):
        for c in range(stride):
            at_mean[c] += weights[feature, c] * weights[feature, -1]
    total = 0.0
    for visit in range(len(order)):
        row, mask, label = octets[order[visit]], masks[mask_starts[visit] :], labels[order[visit]]
        for k in range(len(kept)):
            kept[k] = row[k] & mask[k]
        count = _list_ones(kept, ones)
        _sum_rows(weights, ones, count, sums)
        for c in range(n_classes):
            scores[c] = sums[c] - at_mean[c] - drift[c] * (sums[-1] - at_mean[-1]) + bias[c]
        scores[label] -= margin
        total += _hinge(scores, label, descent) if hinge else _softmax(scores, label, descent)
        if (
            descent[label] < 0.005
        ):  # The sample is already right, so its update is not worth the time.
            continue
        for c in range(n_classes):
            descent[c] *= rates[visit]
            drift[c] += descent[c]
            at_mean[c] += descent[c] * sums[-1]
            bias[c] += descent[c] * bias_gain
        for lane in range(0, stride, LANES):
            change = load(descent, lane)
            for k in range(count):
                at = ones[np.uintp(k)] * stride + lane
                store(weights, at, load(weights, at) + change)
    for feature in range(len(weights)):
        for c in range(n_classes):
            weights[feature, c] -= drift[c] * weights[feature, -1]
    return total
