"""A cell design in which each row is the sum of two patterns: race × education, and age + sex, say.

There are far fewer patterns than cells, so a logit costs two look-ups and not a dot product.
"""

import numpy as np

from distvote.kernels.dtypes import Floats, Ints


def split_design(design: Floats) -> tuple[Floats, Ints, Ints]:
    """The patterns (pattern, column), and each cell's first and second.

    The columns are cut in two where the halves have the fewest distinct rows between them.
    """

    def distinct_rows(columns: Floats) -> int:
        return len({row.tobytes() for row in columns})

    width = design.shape[1]
    cut = min(
        range(1, width + 1),
        key=lambda at: distinct_rows(design[:, :at]) + distinct_rows(design[:, at:]),
    )
    left = np.arange(width) < cut
    lefts, first = np.unique(design * left, axis=0, return_inverse=True)
    rights, second = np.unique(design * ~left, axis=0, return_inverse=True)
    return np.concatenate([lefts, rights]), first.ravel(), len(lefts) + second.ravel()
