"""The binomial likelihood, as a function of each district's row of coefficients."""

import numpy as np

from distvote.kernels import elementary
from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats, Ints
from distvote.vote_by_race.kernels.sampler.arrays import Cells, Model


@kernel
def district_factor(scale: Floats, direction: Floats) -> Floats:
    """B, whose rows have these directions and signed lengths."""
    factor = np.empty(direction.shape)
    for term in range(len(scale)):
        stretch = scale[term] / np.sqrt(np.dot(direction[term], direction[term]))
        for axis in range(direction.shape[1]):
            factor[term, axis] = stretch * direction[term, axis]
    return factor


@vector_kernel
def district_rows(
    model: Model, area_sum: Floats, fixed: Floats, standardized: Floats, factor: Floats
) -> Floats:
    """Each district's coefficients: (district, column). `area_sum` may have extra columns."""
    padded = np.zeros((model.cells.patterns.shape[1], factor.shape[1]))
    for term in range(model.terms):
        for axis in range(factor.shape[1]):
            padded[term, axis] = factor[term, axis]
    rows = np.dot(standardized, padded.T)
    for district in range(len(rows)):
        row, inherited = rows[district], area_sum[model.district_parent[district]]
        for term in range(model.terms):
            row[term] += inherited[term]
    for effect in range(len(fixed)):
        column, value = model.fixed_column[effect], fixed[effect]
        for district in range(len(rows)):
            rows[district, column] += value * model.covariates[district, effect]
    return rows


@kernel
def cell_logits(cells: Cells, rows: Floats) -> Floats:
    table = np.dot(rows, cells.patterns.T).ravel()
    logits = np.empty(len(cells.trials))
    for cell in range(len(logits)):
        logits[cell] = table[cells.first[cell]] + table[cells.second[cell]]
    return logits


@vector_kernel
def log_likelihood(cells: Cells, logits: Floats) -> float:
    total = 0.0
    for cell in range(len(logits)):
        logit = logits[cell]
        softplus = max(logit, 0.0) + elementary.log(1 + elementary.exp(-abs(logit)))
        total += cells.successes[cell] * logit - cells.trials[cell] * softplus
    return total


@vector_kernel
def residuals(cells: Cells, logits: Floats) -> Floats:
    """Successes less expected successes: the gradient with respect to each logit."""
    result = np.empty(len(logits))
    for cell in range(len(logits)):
        expected = cells.trials[cell] / (1 + elementary.exp(-logits[cell]))
        result[cell] = cells.successes[cell] - expected
    return result


@kernel
def sum_into_rows(cells: Cells, values: Floats, districts: int) -> Floats:
    """Σ value · x over each district's cells: (district, column)."""
    table = np.zeros(districts * len(cells.patterns))
    for cell in range(len(values)):
        table[cells.first[cell]] += values[cell]
        table[cells.second[cell]] += values[cell]
    return np.dot(table.reshape(districts, len(cells.patterns)), cells.patterns)


@kernel
def weighted_squares(
    cells: Cells, weights: Floats, owner: Ints, owners: int, columns: int
) -> Floats:
    """Σ weight · x xᵀ over the cells of each owner's districts: (owner, column, column)."""
    count = len(cells.patterns)
    pairs = np.zeros((owners, count, count))
    for cell in range(len(weights)):
        district = np.int64(cells.district[cell])
        first, second = cells.first[cell] - district * count, cells.second[cell] - district * count
        pairs[owner[district], first, second] += weights[cell]
    patterns = np.empty((count, columns))
    for pattern in range(count):
        for column in range(columns):
            patterns[pattern, column] = cells.patterns[pattern, column]
    squares = np.empty((owners, columns, columns))
    for index in range(owners):
        own = pairs[index]
        for first in range(count):
            for second in range(first + 1, count):
                own[second, first] = own[first, second]
                own[first, first] += own[first, second]
                own[second, second] += own[first, second]
        np.dot(patterns.T, np.dot(own, patterns), squares[index])
    return squares
