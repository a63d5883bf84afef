from dataclasses import astuple
from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from themery import ThemeryError
from themery.labelling.scores import compare


def test_a_worked_table_and_its_transpose():
    counts = [3, 0, 2, 1, 0, 4]
    labels, gold = np.repeat([0, 0, 1, 1, 2, 2], counts), np.repeat([0, 1] * 3, counts)
    rest = (0.733333, 0.4375, 0.563614)
    assert astuple(compare(labels, gold)) == pytest.approx((0.9, *rest, 3), abs=1e-6)
    assert astuple(compare(gold, labels)) == pytest.approx((0.7, *rest, 2), abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_scores_match_a_loop_over_pairs_and_ignore_names(seed):
    rng = np.random.default_rng(seed)
    labels, gold = rng.integers(5, size=40), rng.integers(3, size=40)
    scores = compare(labels, gold)
    agree = [
        (labels[i] == labels[j]) == (gold[i] == gold[j]) for i, j in combinations(range(40), 2)
    ]
    assert scores.rand == pytest.approx(np.mean(agree))
    assert scores.adjusted_rand == pytest.approx(adjusted_rand_score(gold, labels))
    assert scores.nmi == pytest.approx(normalized_mutual_info_score(gold, labels))
    assert astuple(compare(np.array(list("qbzam"))[labels], gold)) == pytest.approx(astuple(scores))


def test_single_groups_agree_and_nothing_is_refused():
    assert astuple(compare(np.zeros(5), np.ones(5))) == (1, 1, 1, 1, 1)
    with pytest.raises(ThemeryError):
        compare(np.zeros(0), np.zeros(0))
