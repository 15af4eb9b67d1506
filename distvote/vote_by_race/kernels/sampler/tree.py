"""Exact Gaussian inference on the tree of areas, by eliminating each into its parent.

An area has a vector φ: its summed effects, then any fixed effects. Data below it contribute
−½ φᵀ A φ + bᵀ φ. Its own effect is B z with z standard normal. With T Tᵀ = I + Bᵀ A B,

    z = T⁻ᵀ (noise + centre − coupling · φ_parent),  centre = T⁻¹ Bᵀ b,  coupling = T⁻¹ Bᵀ A

is a draw given the parent, and the parent inherits A − couplingᵀ coupling and b − couplingᵀ centre.
"""

from typing import NamedTuple

import numpy as np

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats, Ints

Index = int | np.int64
"""Constants are passed as `np.int64`, since numba compiles a kernel anew for each plain literal."""


class Conditionals(NamedTuple):
    """The distribution of each of some nodes given its parent, along the first axis."""

    unwhiten: Floats  # T⁻¹
    spread: Floats  # B T⁻ᵀ
    coupling: Floats
    centre: Floats


@kernel
def empty_conditionals(nodes: Index, terms: int, axes: int, size: int) -> Conditionals:
    return Conditionals(
        np.empty((nodes, axes, axes)),
        np.empty((nodes, terms, axes)),
        np.empty((nodes, axes, size)),
        np.empty((nodes, axes)),
    )


@vector_kernel
def _invert_cholesky(matrix: Floats, inverse: Floats) -> None:
    """T⁻¹ for T Tᵀ = I + `matrix`, which is overwritten.

    Gaussian elimination on both at once, by whole rows: LAPACK's overhead exceeds the work here.
    """
    size = len(matrix)
    for row in range(size):
        for column in range(size):
            inverse[row, column] = 0.0
        inverse[row, row] = 1.0
        matrix[row, row] += 1.0
    for pivot in range(size):
        pivot_row, pivot_inverse = matrix[pivot], inverse[pivot]
        reciprocal = 1 / pivot_row[pivot]
        for row in range(pivot + 1, size):
            multiple = pivot_row[row] * reciprocal
            own, own_inverse = matrix[row], inverse[row]
            for column in range(pivot + 1):
                own_inverse[column] -= multiple * pivot_inverse[column]
            for column in range(np.uint64(row), np.uint64(size)):
                own[column] -= multiple * pivot_row[column]
        root = np.sqrt(reciprocal)
        for column in range(pivot + 1):
            pivot_inverse[column] *= root


@kernel
def condition(
    precision: Floats,
    linear: Floats,
    factor: Floats,
    offset: Index,
    into: Conditionals,
    node: Index,
) -> None:
    """Find one node's conditional. Its effect adds to φ from position `offset`."""
    terms, axes = factor.shape
    projected = np.dot(factor.T, precision[offset : offset + terms])
    own = np.empty((axes, terms))
    for axis in range(axes):
        for term in range(terms):
            own[axis, term] = projected[axis, offset + term]
    unwhiten, spread = into.unwhiten[node], into.spread[node]
    _invert_cholesky(np.dot(own, factor), unwhiten)
    np.dot(factor, unwhiten.T, spread)
    np.dot(unwhiten, projected, into.coupling[node])
    np.dot(linear[offset : offset + terms], spread, into.centre[node])


@vector_kernel
def add_message(
    precision: Floats,
    linear: Floats,
    conditionals: Conditionals,
    node: int,
    parent_precision: Floats,
    parent_linear: Floats,
) -> None:
    """Add what a node's data say about its parent, with its own effect integrated out."""
    coupling = conditionals.coupling[node]
    explained = np.dot(coupling.T, coupling).ravel()
    source, target = precision.ravel(), parent_precision.ravel()
    for entry in range(len(explained)):
        target[entry] += source[entry] - explained[entry]
    shift = np.dot(conditionals.centre[node], coupling)
    for entry in range(len(shift)):
        parent_linear[entry] += linear[entry] - shift[entry]


@kernel
def eliminate_level(
    precision: Floats,
    linear: Floats,
    factor: Floats,
    areas: tuple[int, int],
    parent: Ints,
    into: Conditionals,
) -> None:
    """Condition a range of areas, and add their messages to their parents' entries."""
    for area in range(areas[0], areas[1]):
        condition(precision[area], linear[area], factor, np.int64(0), into, area)
        above = parent[area]
        add_message(precision[area], linear[area], into, area, precision[above], linear[above])


@vector_kernel
def descend(conditionals: Conditionals, parent: Ints, noise: Floats, values: Floats) -> Floats:
    """Fill each area's φ in `values` from the root's, and return Tᵀ z for each."""
    whitened = np.empty(noise.shape)
    effect = np.empty(conditionals.spread.shape[1])
    for area in range(1, len(parent)):
        own, value, inherited = whitened[area], values[area], values[parent[area]]
        np.dot(conditionals.coupling[area], inherited, own)
        for axis in range(len(own)):
            own[axis] = noise[area, axis] + conditionals.centre[area, axis] - own[axis]
        np.dot(conditionals.spread[area], own, effect)
        for entry in range(len(value)):
            value[entry] = inherited[entry]
        for term in range(len(effect)):
            value[term] += effect[term]
    return whitened


@vector_kernel
def ascend(conditionals: Conditionals, parent: Ints, gradient: Floats, by_noise: Floats) -> None:
    """The transpose of `descend`: from gradients by each φ to those by the noise and the root."""
    terms = conditionals.spread.shape[1]
    through = np.empty(gradient.shape[1])
    for area in range(len(parent) - 1, 0, -1):
        own, above = gradient[area], gradient[parent[area]]
        np.dot(own[:terms], conditionals.spread[area], by_noise[area])
        np.dot(by_noise[area], conditionals.coupling[area], through)
        for entry in range(len(own)):
            above[entry] += own[entry] - through[entry]


@kernel
def noise_for(
    conditionals: Conditionals, node: Index, standardized: Floats, inherited: Floats, noise: Floats
) -> None:
    """The noise that would give a node the standardised effect z."""
    unwhiten = conditionals.unwhiten[node]
    for axis in range(len(noise) - 1, -1, -1):
        rest = standardized[axis]
        for later in range(axis + 1, len(noise)):
            rest -= unwhiten[later, axis] * noise[later]
        noise[axis] = rest / unwhiten[axis, axis]
    pull = np.dot(conditionals.coupling[node], inherited)
    for axis in range(len(noise)):
        noise[axis] += pull[axis] - conditionals.centre[node, axis]
