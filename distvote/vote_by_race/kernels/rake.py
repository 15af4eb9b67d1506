"""Raking: the table nearest a seed, in Kullback-Leibler divergence, that has two given margins."""

import numpy as np
from numpy.typing import NDArray

from distvote.kernels.dtypes import Floats

MAX_SWEEPS = 100_000
TOLERANCE = 1e-10


def rake(seed: Floats, rows: Floats, columns: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Scale seed[t, i, k] by a[t, i] · b[t, k] until each table t has these row and column sums.

    `rows` (table, row) and `columns` (table, column) have the same total in each table. Only the
    scales are iterated, and a table leaves the batch once it fits. Returns the tables, whose rows
    are exact, and whether each one's columns converged.
    """
    column_scales = (columns > 0).astype(float)
    converged = np.zeros(len(seed), dtype=bool)
    left = np.arange(len(seed))
    for _ in range(MAX_SWEEPS):
        tables, scales, targets = seed[left], column_scales[left], columns[left]
        row_scales = _ratio(rows[left], np.einsum("tik,tk->ti", tables, scales))
        unscaled = np.einsum("tik,ti->tk", tables, row_scales)
        column_scales[left] = _ratio(targets, unscaled)
        fits = np.abs(unscaled * scales - targets).sum(axis=1) <= TOLERANCE * targets.sum(axis=1)
        converged[left[fits]] = True
        left = left[~fits]
        if not left.size:
            break
    scaled = seed * column_scales[:, None]
    return scaled * _ratio(rows, scaled.sum(axis=2))[:, :, None], converged


def _ratio(wanted: Floats, found: Floats) -> Floats:
    return np.divide(wanted, found, out=np.zeros(found.shape), where=found > 0)
