"""Fitting a text column's scorer: ridge regression on sparse TF-IDF, with out-of-fold scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tuneline.arrays import Array, weighted_quantile
from tuneline.families.unexplained import unexplained
from tuneline.model.terms import HALF, IS_STEM, STEM_WEIGHT, TermCounts, Vocabulary, term_counts
from tuneline.model.text_scores import TextScorer, with_lengths
from tuneline.model.transforms.transform import INNER_FOLDS, FitRows

# A term of fewer rows may name a person, so no model holds it, even as a hash.
FEWEST_ROWS = 3
# With this many groups of rows, it is groups that must share a term, and that fill inner folds.
ENOUGH_GROUPS = 25
# These bound a saved scorer to about 45 MB.
MOST_TERMS, MOST_COEFFICIENTS, MOST_CLASSES = 500_000, 10_000_000, 200
# An unknown term weighs less than the rarest known one.
UNKNOWN_WEIGHT = 0.7
# For a noisy target, and for one that the words all but decide.
PENALTIES = (2.0, 0.3)
MOST_STEPS, PATIENCE, LEAST_GAIN = 30, 2, 2e-4
# A term's mean response is shrunk by this many rows, and no term's relevance is below the least.
SHRINKING_ROWS, LEAST_RELEVANCE = 3.0, 0.05
# Of each end of a number target, so that no outlier decides a word's weight.
CLIPPED_SHARE = 0.002


@dataclass(frozen=True)
class FittedText:
    scorer: TextScorer
    # What the scorer gives, from fits that saw neither the row nor its group.
    out_of_fold: Array
    # The share of the target's variance that those scores explain.
    strength: float


def _responses(target: Array, is_classes: bool, weights: Array) -> Iterator[Array]:
    """Membership of each class, or a number and its rank."""
    if is_classes:
        sizes = np.bincount(target)
        present = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        for one in present[-1:] if len(present) <= 2 else present[:MOST_CLASSES]:
            yield (target == one).astype(np.float64)
        return
    shares = CLIPPED_SHARE, 1 - CLIPPED_SHARE
    low, high = (weighted_quantile(target, share, weights) for share in shares)
    yield np.clip(target, low, high) if low < high else target
    yield np.searchsorted(np.sort(target), target).astype(np.float64)


def _vocabulary(parts: Sequence[TermCounts], groups: Array, most: int) -> Vocabulary:
    starts = np.cumsum([0, *(len(one.lengths) for one in parts)])
    every = np.concatenate([one.terms for one in parts])
    terms, counts = np.unique(every, return_counts=True)
    sharing = counts
    if groups.max() + 1 < len(groups):
        owners = [groups[start + one.rows] for start, one in zip(starts, parts, strict=False)]
        pairs = every.astype(np.uint64) << HALF | np.concatenate(owners)
        pairs.sort()
        distinct = pairs[np.diff(pairs, prepend=~pairs[:1]) != 0] >> HALF
        sharing = np.unique(distinct.astype(np.uint32), return_counts=True)[1]
    kept = np.flatnonzero(sharing >= FEWEST_ROWS)
    kept = np.sort(kept[np.argsort(-counts[kept], kind="stable")[:most]])
    idf = 1 + np.log((1 + len(groups)) / (1 + counts[kept]))
    idf *= np.where(terms[kept] & IS_STEM, STEM_WEIGHT, 1)
    unknown = UNKNOWN_WEIGHT * float(np.log(1 + len(groups)))
    return Vocabulary(terms[kept], idf.astype(np.float32), unknown)


def _matrix(parts: list[TermCounts], vocabulary: Vocabulary) -> Any:
    """Its last column is the intercept's. It empties `parts`, to free their memory."""
    from scipy import sparse

    blocks, last = [], len(vocabulary.terms)
    while parts:
        found = parts.pop(0)
        (rows, columns, values), written = vocabulary.weighted(found), np.flatnonzero(found.lengths)
        places = np.append(rows, written), np.append(columns, np.full(len(written), last))
        values = np.append(values, np.ones(len(written))).astype(np.float32)
        cells = values, tuple(one.astype(np.int32) for one in places)
        blocks.append(sparse.csr_array(cells, shape=(len(found.lengths), last + 1)))
    return sparse.vstack(blocks, format="csr")


@dataclass(frozen=True)
class _Solution:
    coefficients: Array
    out_of_fold: Array
    correlation: float


class _Ridge:
    """Fits every inner fold at once, as the columns of one matrix."""

    def __init__(self, matrix: Any, weights: Array, inner: Array) -> None:
        self._matrix, self._weights, self._inner = matrix, weights, inner
        trains = inner[:, None] != np.arange(INNER_FOLDS)
        self._trained = (trains * weights[:, None]).astype(np.float32)
        cells = matrix.indices, matrix.indptr
        self._squares = (
            type(matrix)((np.square(matrix.data), *cells), matrix.shape).T @ self._trained
        )
        self._presence = type(matrix)((np.ones_like(matrix.data), *cells), matrix.shape).T
        self._sizes = self._presence @ self._trained

    def _relevance(self, weighted: Array) -> Array:
        """A term whose rows lean one way is penalised less, as in NBSVM."""
        lean = np.abs(self._presence @ weighted) / (self._sizes + SHRINKING_ROWS)
        relevance = lean + LEAST_RELEVANCE
        usual = _ratio(_dots(self._squares[:-1], relevance[:-1]), self._squares[:-1].sum(axis=0))
        relevance /= np.maximum(usual, LEAST_RELEVANCE)
        relevance[-1] = 1
        return np.asarray(relevance)

    def _correlation(self, scores: Array, response: Array) -> float:
        if not self._weights.any():
            return 0.0
        centred = scores - np.average(scores, weights=self._weights)
        scale = np.sqrt((self._weights @ np.square(centred)) * self._weights.sum())
        return float(self._weights @ (centred * response) / scale) if scale else 0.0

    def solve(self, response: Array, penalty: float) -> _Solution:
        """By conjugate gradients, until the out-of-fold scores stop improving."""
        matrix, weighted = self._matrix, self._trained * response[:, None].astype(np.float32)
        relevance, residual = self._relevance(weighted), matrix.T @ weighted
        coefficients, scores = np.zeros_like(residual), np.zeros(len(response))
        direction = relevance * residual
        size, best, waited = _dots(residual, direction), None, 0
        for _ in range(MOST_STEPS):
            moved = matrix @ direction
            bent = matrix.T @ (self._trained * moved) + penalty * direction / relevance
            step = _ratio(size, _dots(direction, bent))
            coefficients += step * direction
            scores = scores + (step * moved)[np.arange(len(scores)), self._inner]
            correlation, waited = self._correlation(scores, response), waited + 1
            if best is None or correlation > best.correlation + LEAST_GAIN:
                best, waited = _Solution(coefficients.mean(axis=1), scores, correlation), 0
            if waited > PATIENCE:
                break
            residual -= step * bent
            before, size = size, _dots(residual, relevance * residual)
            direction = relevance * residual + _ratio(size, before) * direction
        assert best is not None
        return best


def _dots(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", first, second))


def _ratio(above: Array, below: Array) -> Array:
    """0 for a fold with nothing left to fit."""
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))


def _standardised(response: Array, weights: Array) -> Array:
    if not weights.any():
        return np.zeros(len(response))
    centred = response - np.average(response, weights=weights)
    centred /= np.abs(centred).max() or 1
    return np.asarray(centred / (np.sqrt(np.average(np.square(centred), weights=weights)) or 1))


def _weights(rows: FitRows) -> Array:
    return np.ones(len(rows.target)) if rows.weights is None else rows.weights / rows.weights.mean()


def responses_of(others: FitRows) -> list[list[Array]]:
    """What texts are fitted to, in sets that share a penalty. `others` has the other columns."""
    own = list(_responses(others.target, bool(others.classes), _weights(others)))
    left = unexplained(others, own[0]) if others.classes <= 2 else None
    return [own] if left is None else [own, [left]]


def _solutions(ridge: _Ridge, responses: Sequence[Array], weights: Array) -> list[_Solution]:
    """The first response chooses the penalty."""
    first, *others = (_standardised(one, weights) for one in responses)
    tried = {penalty: ridge.solve(first, penalty) for penalty in PENALTIES}
    penalty = max(tried, key=lambda one: tried[one].correlation)
    return [tried[penalty], *(ridge.solve(one, penalty) for one in others)]


def fit_text(slots: Array, rows: FitRows, responses: list[list[Array]]) -> FittedText:
    """The scorer is the mean of the inner folds' fits."""
    groups = np.unique(rows.row_groups, return_inverse=True)[1].astype(np.uint32)
    inner = groups % INNER_FOLDS
    if groups.max() + 1 < ENOUGH_GROUPS:
        groups = np.arange(len(slots), dtype=np.uint32)
        inner = inner if inner.any() else groups % INNER_FOLDS
    parts = list(term_counts(slots))
    lengths = np.concatenate([one.lengths for one in parts])
    most = min(MOST_TERMS, MOST_COEFFICIENTS // sum(map(len, responses)))
    vocabulary, weights = _vocabulary(parts, groups, most), _weights(rows) * (lengths > 0)
    ridge = _Ridge(_matrix(parts, vocabulary), weights, inner)
    solutions = [one for alike in responses for one in _solutions(ridge, alike, weights)]
    coefficients = np.stack([one.coefficients for one in solutions])
    scores = np.column_stack([one.out_of_fold for one in solutions])
    return FittedText(
        TextScorer(vocabulary, coefficients[:, :-1], coefficients[:, -1]),
        with_lengths(scores, lengths),
        round(float(np.mean([max(one.correlation, 0) ** 2 for one in solutions])), 4),
    )
