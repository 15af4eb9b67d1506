import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.inference.formulas import design_matrix

TABLE = pd.DataFrame({"x": [0.0, 1.0, 2.0], "g": pd.Categorical(list("bab"), list("bac"))})


def test_interactions_keep_the_formula_order_and_every_category():
    design = design_matrix("g * x", TABLE)
    assert list(design) == ["Intercept", "g[a]", "g[c]", "x", "g[a]:x", "g[c]:x"]
    assert design["g[a]:x"].tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    "formula",
    [
        "open(x)",
        "{print(1)}",
        "x.T",
        "log(exp(x))",
        "I(x + 1)",
        "x ** 2",
        "y",
        "x +",
        "log(x)",
        "x ~ g",
    ],
)
def test_code_and_nonsense_are_input_errors(formula):
    with pytest.raises(InputError):
        design_matrix(formula, TABLE)
