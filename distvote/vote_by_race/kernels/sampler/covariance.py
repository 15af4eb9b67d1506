"""Updates one level's covariance with that level's effects integrated out.

Holding the effects, or their standardised values, leaves the scales of a level with few members
almost stuck. With them integrated out, an area's likelihood is Gaussian with covariance
Σ + A⁻¹, whose inverse is Q. Changing row k of B changes Σ by e dᵀ + d eᵀ, with e the kth unit
vector. That has rank two, so by Woodbury's identity a new row costs a few operations per area.
Areas lie along the last axis, so that those operations vectorise.
"""

import numpy as np

from distvote.kernels import elementary
from distvote.kernels.accelerate import kernel, lane_kernel, vector_kernel
from distvote.kernels.dtypes import Floats
from distvote.kernels.slice import overrelaxed_scale, slice_step_within

# The row moves in the plane of its own direction and a random one. With s₁ and s₂ the other rows'
# projections on those, and r = Q · (the data less the parent), each area needs nine products.
_EE, _E1, _E2, _11, _12, _22, _RE, _R1, _R2 = range(9)
_SCALE_WINDOW = 1.5  # In prior standard deviations.


@kernel
def update_covariance(
    inverse: Floats, score: Floats, factor: Floats, scale_sd: float, rng: np.random.Generator
) -> None:
    """Redraw each row of `factor`. `inverse` is Q (term, term, area) and `score` is r."""
    terms, axes = factor.shape
    plane = np.empty((2, axes))
    for term in range(terms):
        length = _random_plane(factor[term], plane, rng)
        others = np.dot(plane, factor.T)
        others[0, term] = others[1, term] = 0.0
        pulled = np.dot(others, inverse.reshape(terms, -1)).reshape(2, terms, -1)
        products = _products(inverse, score, others, pulled, term)
        angle = slice_step_within(_angle_density, (products, length), 0.0, 2 * np.pi, rng)
        along, across = np.cos(angle), np.sin(angle)
        arguments = (products, length, along, across, scale_sd)
        new = overrelaxed_scale(_length_density, arguments, length, _SCALE_WINDOW * scale_sd, rng)
        for axis in range(axes):
            factor[term, axis] = new * (along * plane[0, axis] + across * plane[1, axis])
        _apply(inverse, score, pulled, products, term, _change(length, new, along, across))


@kernel
def _random_plane(row: Floats, plane: Floats, rng: np.random.Generator) -> float:
    """Fill `plane` with the row's direction and a random one across it. Returns the length."""
    length = np.sqrt(np.dot(row, row))
    for axis in range(len(row)):
        plane[0, axis], plane[1, axis] = row[axis] / length, rng.standard_normal()
    overlap = np.dot(plane[0], plane[1])
    for axis in range(len(row)):
        plane[1, axis] -= overlap * plane[0, axis]
    norm = np.sqrt(np.dot(plane[1], plane[1]))
    for axis in range(len(row)):
        plane[1, axis] /= norm
    return length


@vector_kernel
def _products(inverse: Floats, score: Floats, others: Floats, pulled: Floats, term: int) -> Floats:
    products = np.empty((9, score.shape[1]))
    np.dot(others[0], pulled[0], products[_11])
    np.dot(others, pulled[1], products[_12 : _22 + 1])
    np.dot(others, score, products[_R1 : _R2 + 1])
    for area in range(score.shape[1]):
        products[_EE, area], products[_RE, area] = inverse[term, term, area], score[term, area]
        products[_E1, area], products[_E2, area] = pulled[0, term, area], pulled[1, term, area]
    return products


@kernel
def _change(old: float, new: float, along: float, across: float) -> tuple[float, float, float]:
    """d, as multiples of s₁, s₂ and e."""
    return new * along - old, new * across, (new * new - old * old) / 2


@lane_kernel
def _woodbury(
    products: Floats, area: int, change: tuple[float, float, float]
) -> tuple[float, float, float, float]:
    """1 + eᵀQd, dᵀQd, dᵀr, and the factor by which the determinant changes."""
    one, two, unit = change
    on_others = one * products[_E1, area] + two * products[_E2, area]
    mixed = 1 + on_others + unit * products[_EE, area]
    square = (
        one * one * products[_11, area]
        + 2 * one * two * products[_12, area]
        + two * two * products[_22, area]
        + unit * (2 * on_others + unit * products[_EE, area])
    )
    scored = one * products[_R1, area] + two * products[_R2, area] + unit * products[_RE, area]
    return mixed, square, scored, mixed * mixed - products[_EE, area] * square


@vector_kernel
def _log_likelihood_change(products: Floats, change: tuple[float, float, float]) -> float:
    total = 0.0
    for area in range(products.shape[1]):
        mixed, square, scored, determinant = _woodbury(products, area, change)
        own = products[_RE, area]
        fit = 2 * mixed * own * scored - square * own * own - products[_EE, area] * scored * scored
        total += (fit / determinant - elementary.log(determinant)) / 2
    return total


@kernel
def _angle_density(angle: float, arguments: tuple[Floats, float]) -> float:
    products, length = arguments
    return _log_likelihood_change(products, _change(length, length, np.cos(angle), np.sin(angle)))


@kernel
def _length_density(new: float, arguments: tuple[Floats, float, float, float, float]) -> float:
    products, length, along, across, scale_sd = arguments
    change = _change(length, new, along, across)
    return _log_likelihood_change(products, change) - (new / scale_sd) ** 2 / 2


@vector_kernel
def _apply(
    inverse: Floats,
    score: Floats,
    pulled: Floats,
    products: Floats,
    term: int,
    change: tuple[float, float, float],
) -> None:
    """Bring Q and r up to date: each loses Q [e d] G⁻¹ [e d]ᵀ times itself."""
    terms, areas = score.shape
    solve = np.empty((4, areas))
    for area in range(areas):
        mixed, square, solve[3, area], determinant = _woodbury(products, area, change)
        solve[0, area] = -square / determinant
        solve[1, area] = mixed / determinant
        solve[2, area] = -products[_EE, area] / determinant
    by_unit, by_change = inverse[term].copy(), np.empty((terms, areas))
    for row in range(terms):
        for area in range(areas):
            by_change[row, area] = (
                change[0] * pulled[0, row, area]
                + change[1] * pulled[1, row, area]
                + change[2] * by_unit[row, area]
            )
    first, second = np.empty(areas), np.empty(areas)
    for row in range(terms):
        for area in range(areas):
            unit, changed = by_unit[row, area], by_change[row, area]
            first[area] = solve[0, area] * unit + solve[1, area] * changed
            second[area] = solve[1, area] * unit + solve[2, area] * changed
            score[row, area] -= first[area] * products[_RE, area] + second[area] * solve[3, area]
        for column in range(terms):
            for area in range(areas):
                inverse[row, column, area] -= (
                    first[area] * by_unit[column, area] + second[area] * by_change[column, area]
                )
