import itertools
import time
from collections import Counter

import pytest

from tests.readers.fuzzing import CASES_PER_ROUND, run_round


@pytest.mark.parametrize("target", CASES_PER_ROUND)
def test_one_round(target, tmp_path):
    assert 0 < run_round(target, 0, tmp_path) < CASES_PER_ROUND[target]


@pytest.mark.long
def test_ten_minutes(tmp_path):
    end, results = time.monotonic() + 600, Counter()
    for rounds in itertools.count(1):
        for target in CASES_PER_ROUND:
            results[target] += run_round(target, rounds, tmp_path)
        if time.monotonic() > end:
            break
    for target, cases in CASES_PER_ROUND.items():
        print(f"{target.__name__}: {rounds * cases:,} cases, {results[target]:,} results")
        assert 0 < results[target] < rounds * cases
