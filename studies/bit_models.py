"""The sources' floating-point readouts, made fast for features that are bits.

cellfab's own readouts are integer and tuned for a board, so they would not give the published
figures. The tests hold each of these to the scikit-learn model that it stands for.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numba import njit
from scipy.linalg import cho_factor, cho_solve
from scipy.stats import mode
from sklearn.svm import SVC

from cellfab.host.kernels.bits import pack, popcount

PairScorer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From training rows, their signs and test rows to a score for each test row."""


def distances(bits: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """Hamming distances from each row to each of `others`, or else to each row."""
    if others is None:
        return packed_distances(np.packbits(bits, axis=1))
    return _distances(pack(bits), pack(others), False)


def packed_distances(octets: np.ndarray) -> np.ndarray:
    """`distances` among the rows of `np.packbits`."""
    # Under most rules, most cells are the same in every sample.
    varying = octets.compress(octets.min(axis=0) != octets.max(axis=0), axis=1)
    words = np.pad(varying, [(0, 0), (0, -varying.shape[1] % 8)]).view(np.uint64)
    return _distances(words, words, True)


@njit(cache=True, nogil=True)
def _distances(rows: np.ndarray, others: np.ndarray, symmetric: bool) -> np.ndarray:
    found = np.zeros((len(rows), len(others)), np.int32)
    for tile in range(0, len(rows), 16):
        for j in range(tile if symmetric else 0, len(others)):
            for i in range(tile, min(tile + 16, len(rows))):
                count = 0
                for word in range(rows.shape[1]):
                    count += popcount(rows[i, word] ^ others[j, word])
                found[i, j] = count
                if symmetric:
                    found[j, i] = count
    return found


def ridge(apart: np.ndarray, train: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Every row's outputs under `Ridge(alpha=1)`, fitted to the rows in `train`.

    `apart` is their `distances`: minus half of it, once centred, is the dual form's kernel.
    """
    reach = apart.take(train, axis=1)
    kernel, mean = reach[train] * -0.5, targets[train].mean(axis=0)
    centre = kernel.mean(axis=0)
    kernel -= centre
    kernel -= (centre - centre.mean())[:, None]
    kernel[np.diag_indices_from(kernel)] += 1
    dual = _solve(kernel, targets[train] - mean)
    dual -= dual.mean(axis=0)  # Zero but for rounding, which the uncentred distances would magnify.
    return reach @ dual * -0.5 - centre @ dual + mean


def least_squares(bits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The outputs of `LinearRegression` for the rows that it is fitted to."""
    rows = np.column_stack([bits, np.ones(len(bits), np.uint8)]).astype(np.float32)
    gram = (rows.T @ rows).astype(float)  # Counts, which float32 holds exactly.
    gram[np.diag_indices_from(gram)] += 1e-7  # Cells that repeat others make it singular.
    weights = _solve(gram, rows.T @ targets.astype(np.float32))
    return np.concatenate([part @ weights for part in np.array_split(rows, 64)])


def _solve(square: np.ndarray, right: np.ndarray) -> np.ndarray:
    factor = cho_factor(square.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)


def linear_svm(bits: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The labels that `SVC(kernel="linear")` gives, but for samples close to a boundary."""
    varying = bits.min(axis=0) != bits.max(axis=0)
    questions = asked.compress(varying, axis=1).astype(np.float32)

    def score(rows: np.ndarray, signs: np.ndarray, questions: np.ndarray) -> np.ndarray:
        weights, bias = _descend(rows, signs)
        return questions @ weights + bias

    return _one_against_one(score, bits.compress(varying, axis=1), y, questions)


def rbf_svm(bits: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The labels that `SVC()` gives."""
    width, density = bits.shape[1], bits.mean()
    kernel = np.exp(-np.arange(width + 1) / (width * density * (1 - density) or 1))

    def score(rows: np.ndarray, signs: np.ndarray, asked: np.ndarray) -> np.ndarray:
        # Only samples within the margin count, so start from a few and add those that prove to be.
        chosen = np.arange(len(rows)) % 8 == 0
        chosen[[signs.argmin(), signs.argmax()]] = True
        while True:
            svm = SVC(kernel="precomputed").fit(kernel[distances(rows[chosen])], signs[chosen])
            support, weights = rows[chosen][svm.support_], svm.dual_coef_[0]
            scores = kernel[distances(rows[~chosen], support)] @ weights + svm.intercept_
            if not (within := signs[~chosen] * scores < 1 - svm.tol).any():
                return kernel[distances(asked, support)] @ weights + svm.intercept_
            chosen[~chosen] = within

    return _one_against_one(score, bits, y, asked)


def nearest_five(bits: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """The labels that `KNeighborsClassifier()` gives, but where neighbours are equally far."""
    parts = np.array_split(asked, -(-len(asked) // 500))
    nearest = [distances(part, bits).argpartition(4)[:, :5].copy() for part in parts]
    return mode(y[np.concatenate(nearest)], axis=1).mode


def _one_against_one(
    score: PairScorer, bits: np.ndarray, y: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    classes = np.unique(y)
    votes = np.zeros((len(asked), len(classes)), int)
    for first, second in combinations(range(len(classes)), 2):
        pair = np.isin(y, classes[[first, second]])
        signs = np.where(y[pair] == classes[second], 1.0, -1.0)
        second_wins = score(bits[pair], signs, asked) >= 0
        votes[:, first] += ~second_wins
        votes[:, second] += second_wins
    return classes[votes.argmax(axis=1)]


@njit(cache=True, nogil=True, fastmath=True)
def _descend(bits: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, float]:
    """Hinge loss with C = 1, by dual coordinate descent, to within 0.02 of every margin.

    The bias is the weight of a constant feature. Centring the rows, and making that feature large,
    leaves it next to no penalty and the descent far fewer passes.
    """
    np.random.seed(0)
    n, width = bits.shape
    centre, weights = np.zeros(width, np.float32), np.zeros(width, np.float32)
    norms, alphas, bias = np.zeros(n), np.zeros(n), 0.0
    for i in range(n):
        for k in range(width):
            centre[k] += np.float32(bits[i, k])
    centre /= n
    constant = 1 + (centre * (1 - centre)).sum() / 10
    active, count, slack, tolerance = np.arange(n), n, np.inf, 0.5
    for _ in range(5000):
        was_everyone, worst, kept = count == n, 0.0, 0
        np.random.shuffle(active[:count])
        for i in active[:count].copy():
            row, score = bits[i], np.float32(0)
            for k in range(width):
                score += weights[k] * (np.float32(row[k]) - centre[k])
            excess = signs[i] * (score + bias) - 1
            # How far inside its bound the sample rests; the deep ones sit out the next passes.
            depth = excess if alphas[i] == 0 else -excess if alphas[i] == 1 else -abs(excess)
            if depth <= slack:
                active[kept], kept = i, kept + 1
            if depth >= 0:
                continue
            if not norms[i]:
                norms[i] = constant + _squared_distance(row, centre)
            alpha = min(max(alphas[i] - excess / norms[i], 0.0), 1.0)
            change, alphas[i] = np.float32((alpha - alphas[i]) * signs[i]), alpha
            worst, bias = max(worst, -depth), bias + change * constant
            for k in range(width):
                weights[k] += change * (np.float32(row[k]) - centre[k])
        count, slack = kept, worst / 2
        if worst < 0.02 and was_everyone:
            break
        if worst < tolerance:
            active, count, tolerance = np.arange(n), n, max(tolerance / 4, 0.015)
    return weights, bias - (weights * centre).sum()


@njit(cache=True, nogil=True, fastmath=True)
def _squared_distance(row: np.ndarray, centre: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(len(row)):
        total += (np.float32(row[k]) - centre[k]) ** 2
    return total
