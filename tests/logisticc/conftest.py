import pytest

from distvote.logisticc import clean_elections, simulate_elections


@pytest.fixture
def table():
    """Two decades of a 60-seat chamber, as a user would give them."""
    return simulate_elections(60, seed=3).table


@pytest.fixture
def elections(table):
    return clean_elections(table)
