"""A penalised cubic spline, written as a straight line plus independent normal coefficients."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.interpolate import BSpline

BASIS_SIZE = 10


def spline_columns(x: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The standardised line (point, 1) and the curves (point, up to 8).

    The curves are cubic B-splines on even knots, turned so that the penalty ∫ f''² is the sum of
    their squared coefficients (Wand and Ormerod 2008). They are cleared of their own straight
    lines, and scaled so that standard normal coefficients give a curve of variance 1.
    """
    size = min(BASIS_SIZE, len(np.unique(x)))
    if size == 1:
        return np.empty((len(x), 0)), np.empty((len(x), 0))
    line = ((x - x.mean()) / x.std())[:, None]
    if size < 4:
        return line, np.empty((len(x), 0))
    edges = np.linspace(x.min(), x.max(), size - 2)
    basis = BSpline(np.pad(edges, 3, mode="edge"), np.eye(size), 3)
    # f''² is quadratic between knots, where two Gauss points integrate it exactly.
    offsets = (1 + np.array([-1, 1]) / np.sqrt(3)) / 2 * (edges[1] - edges[0])
    curvature = basis((edges[:-1, None] + offsets).ravel(), nu=2)
    _, roughness, shapes = np.linalg.svd(curvature, full_matrices=False)
    shapes = shapes[: size - 2][::-1] / roughness[: size - 2][::-1, None]
    shapes *= np.sign(shapes[:, :1])  # LAPACK's choice of sign differs between machines.
    curves = basis(x) @ shapes.T
    curves -= curves.mean(axis=0) + line * (line * curves).mean(axis=0)
    return line, curves / np.sqrt((curves**2).sum(axis=1).mean())
