"""Weighted minimax fits whose coefficients are float32 numbers."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]

LAWSON_STEPS = 400


def nodes(low: float, high: float, count: int = 600) -> Array:
    """Chebyshev nodes, which crowd the ends of an interval as the error's extremes do."""
    return (low + high) / 2 - (high - low) / 2 * np.cos(np.pi * (np.arange(count) + 0.5) / count)


def powers(x: Array, first: int, last: int) -> Array:
    return np.stack([x**k for k in range(first, last + 1)], axis=1)


def _least_squares(basis: Array, target: Array, weight: Array, fixed: Mapping[int, float]) -> Array:
    solution = np.zeros(basis.shape[1])
    solution[list(fixed)] = list(fixed.values())
    free = [k for k in range(len(solution)) if k not in fixed]
    columns = basis[:, free] * weight[:, None]
    norms = np.linalg.norm(columns, axis=0)
    solution[free] = np.linalg.lstsq(columns / norms, (target - basis @ solution) * weight)[0] / norms
    return solution


def _lawson(basis: Array, target: Array, tolerance: Array, fixed: Mapping[int, float]) -> Array:
    """Lawson's method: least squares, reweighted by its own error, tends to the minimax fit."""
    emphasis = np.ones_like(target)
    best, least = np.empty(0), np.inf
    for _ in range(LAWSON_STEPS):
        solution = _least_squares(basis, target, np.sqrt(emphasis) / tolerance, fixed)
        error = np.abs(basis @ solution - target) / tolerance + 1e-30
        if error.max() < least:
            best, least = solution, error.max()
        emphasis = emphasis * np.sqrt(error / error.max()) + 1e-12
        emphasis /= emphasis.max()
    return best


def fit_linear(basis: Array, target: Array, tolerance: Array) -> tuple[Array, float]:
    """The c that minimizes the largest |basis·c - target| / tolerance, and that ratio.

    Coefficients are rounded one at a time, so that those still free can make up for it.
    """
    fixed: dict[int, float] = {}
    for index in range(basis.shape[1]):
        fixed[index] = float(np.float32(_lawson(basis, target, tolerance, fixed)[index]))
    solution = np.array(list(fixed.values()))
    return solution, float((np.abs(basis @ solution - target) / tolerance).max())
