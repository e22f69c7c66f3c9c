"""Where a kernel machine measures distances, and what it measures them to."""

import numpy as np

from tuneline.arrays import Array
from tuneline.model.learners.kernel_machine import distances

BATCH_ROWS, STEP_SIZE = 192, 0.25
MOMENTUM, MEMORY = 0.6, 0.9
FIRST_NOISE, LEAST_NOISE = 0.2, 1e-4
# In nats, so that a column whose likelihood hardly moves keeps its scale.
SMALL_GRADIENT = 0.3
FEWEST_ROWS_IN_CENTRE = 3
NEIGHBOURS = 5


def _likelihood_gradient(points: Array, responses: Array, noise: float) -> Array:
    """Of a Gaussian process, by the logarithm of each column's scale and then of the noise."""
    from scipy.linalg import lapack

    apart = distances(points, points)
    decay = np.exp(-apart)
    covariance = (1 + apart) * decay + noise * np.eye(len(points))
    lower = lapack.dpotri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]
    inverse = lower + np.tril(lower, -1).T
    solved = inverse @ responses
    # The kernel's variance is at its best value, which has a closed form.
    variance = max((solved * responses).sum() / len(points), 1e-12)
    pulls = solved @ solved.T / variance - inverse
    slopes = pulls * decay
    by_scale = (points * (slopes @ points)).sum(axis=0) - slopes.sum(axis=1) @ np.square(points)
    return np.append(by_scale, noise * np.trace(pulls) / 2)


def learnt_scales(
    inputs: Array, responses: Array, steps: int, random: np.random.Generator
) -> Array:
    """Automatic relevance determination: Adam climbs the likelihood of small batches of rows."""
    responses = responses - responses.mean(axis=0)
    usual_distance = max(np.sqrt(2 * inputs.var(axis=0, dtype=np.float64).sum()), 1e-9)
    logs = np.log(np.append(np.full(inputs.shape[1], 1 / usual_distance), FIRST_NOISE))
    mean, square = np.zeros((2, len(logs)))
    for step in range(1, steps + 1):
        batch = random.choice(len(inputs), min(len(inputs), BATCH_ROWS), replace=False)
        points, noise = inputs[batch] * np.exp(logs[:-1]), np.exp(logs[-1]) + LEAST_NOISE
        gradient = _likelihood_gradient(points, responses[batch], noise)
        # A normal prior draws the scales together.
        gradient[:-1] -= logs[:-1] - logs[:-1].mean()
        mean += (1 - MOMENTUM) * (gradient - mean)
        square += (1 - MEMORY) * (np.square(gradient) - square)
        size = STEP_SIZE * (1 - step / (steps + 3))
        logs += size * mean / (np.sqrt(square / (1 - MEMORY**step)) + SMALL_GRADIENT)
    return np.asarray(np.exp(logs[:-1]))


def _means_of_neighbours(points: Array) -> Array:
    """Halve the points along their longest reach, until each set is too small to halve."""
    sets, means = [points], []
    while sets:
        own = sets.pop()
        if len(own) < 2 * FEWEST_ROWS_IN_CENTRE:
            means.append(own.mean(axis=0))
            continue
        reach = own[np.square(own - own[0]).sum(axis=1).argmax()] - own[0]
        cut = len(own) // (2 * FEWEST_ROWS_IN_CENTRE) * FEWEST_ROWS_IN_CENTRE
        ordered = own[np.argsort(own @ reach, kind="stable")]
        sets += [ordered[:cut], ordered[cut:]]
    return np.array(means)


def centres_among(points: Array, most: int, random: np.random.Generator) -> Array:
    """Means of disjoint sets of distinct rows, so that no row can be worked out from them.

    Where those are too few, more are scattered around them, from the means alone.
    """
    _, firsts = np.unique(points @ random.random(points.shape[1]), return_index=True)
    points = points[random.permutation(firsts)[: FEWEST_ROWS_IN_CENTRE * most]]
    centres = _means_of_neighbours(points)
    extra = min(most, len(points)) - len(centres)
    if extra > 0 and len(centres) > NEIGHBOURS:
        own = np.arange(extra) % len(centres)
        nearest = np.argsort(distances(centres, centres), axis=1, kind="stable")
        others = nearest[own, 1 + random.integers(NEIGHBOURS, size=extra)]
        steps = (centres[others] - centres[own]) * random.uniform(-1, 1, (extra, points.shape[1]))
        centres = np.vstack([centres, centres[own] + steps])
    return centres.astype(np.float32)
