import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.tree import DecisionTreeClassifier
from statsmodels.api import GLM, families

from training.errors import CalibrationError
from training.mfi.forest import flip_each_column
from training.mfi.selection import Sample, choose_count, harm_scores, rank_candidates


def sample_with(effects, base=-1.0, size=6000):
    """The last column follows age, and has no effect of its own."""
    rng = np.random.default_rng(5)
    age, sex = rng.uniform(65, 95, size), rng.integers(2, size=size)
    x = np.c_[rng.random((size, len(effects))) < 0.15, rng.random(size) < (age - 65) / 40]
    y = rng.random(size) < expit(base + x[:, :-1] @ effects + 0.08 * (age - 80))
    return Sample(csr_array(x, dtype=np.float32), y, np.ones(size), np.c_[age, sex])


def rank(sample):
    return rank_candidates(sample, 50, 100, np.random.default_rng(1), lambda _trees: None)


def test_the_decrease_is_the_mean_over_permutations():
    sample, rng = sample_with([1.5, 0.7, 0, -1], size=500), np.random.default_rng(0)
    x, y = sample.x.toarray(), sample.y
    learner = DecisionTreeClassifier(min_samples_leaf=5, random_state=0).fit(x, y)

    def accuracy(column=None):
        shuffled = x.copy()
        if column is not None:
            shuffled[:, column] = rng.permutation(x[:, column])
        return learner.predict_proba(shuffled)[np.arange(500), y.astype(int)].mean()

    expected = [accuracy() - np.mean([accuracy(column) for _ in range(300)]) for column in range(5)]
    tree = learner.tree_
    nodes = np.c_[tree.children_left, tree.children_right], tree.feature, tree.value[:, 0, 1]
    people = sample.x, y, np.full(500, 1 / 500)
    decrease, effect = flip_each_column(
        *map(np.ascontiguousarray, nodes), *people, x.mean(axis=0, dtype=float)
    )
    assert_allclose(decrease, expected, atol=0.0015)
    assert effect[0] > 0 > effect[3]


def test_harm_is_the_score_test_given_age_and_sex():
    sample = sample_with([0.5, -0.5, 0])
    base = GLM(sample.y, np.c_[np.ones(6000), sample.adjusters], families.Binomial()).fit()
    expected = [base.score_test(exog_extra=c[:, None])[0].item() for c in sample.x.toarray().T]
    assert_allclose(harm_scores(sample) ** 2, expected, rtol=0.01, atol=0.01)


@pytest.mark.parametrize("base", [-1.5, -4.5], ids=["common", "rare"])
def test_only_what_raises_risk_is_chosen(base):
    ranking = rank(sample_with([1.6, 1.2, 1, 0.9, -2.5, -2, 0, 0], base))
    assert ranking.order[0] == 0
    assert set(ranking.order[:4]) == {0, 1, 2, 3}
    assert not {4, 5} & set(ranking.order)
    assert choose_count(ranking) >= 4


def test_a_common_bystander_is_not_chosen():
    sample = sample_with([1, 1, 1, 1], size=40_000)
    harmful = sample.x.toarray()[:, :4]
    bystander = np.random.default_rng(2).random(40_000) < 0.15 + 0.2 * harmful.sum(axis=1)
    x = csr_array(np.c_[harmful, bystander], dtype=np.float32)
    ranking = rank(Sample(x, sample.y, sample.weights, sample.adjusters))
    assert ranking.harm[4] > 5
    assert set(ranking.order) == {0, 1, 2, 3}


def test_noise_gives_no_index():
    sample = sample_with([0] * 200, size=2000)
    with pytest.raises(CalibrationError, match="better than chance"):
        choose_count(rank(Sample(sample.x[:, :-1], sample.y, sample.weights, sample.adjusters)))


def test_the_ranking_does_not_depend_on_the_backend():
    sample = sample_with([1, 1, 1], size=1000)
    with parallel_config(backend="sequential"):
        alone = rank(sample)
    assert_array_equal(rank(sample).importance, alone.importance)
