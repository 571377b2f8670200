"""The estimator stands in for scikit-learn's KMeans."""

import pickle

import numpy as np
import pytest
from sklearn import cluster, datasets, pipeline, preprocessing
from sklearn.utils.estimator_checks import check_estimator

from quantize.sklearn import KMeans

IRIS = datasets.load_iris(as_frame=True).data


def fit_from_a_fixed_start(estimator_class):
    """Return an estimator that has run Lloyd to its end on weighted irises, from one flower of each species."""
    start = IRIS.to_numpy()[[0, 60, 120]]
    weights = np.arange(len(IRIS)) % 4
    return estimator_class(3, init=start, tol=0).fit(IRIS, sample_weight=weights)


@pytest.fixture(scope="module")
def ours():
    return fit_from_a_fixed_start(KMeans)


@pytest.fixture(scope="module")
def theirs():
    return fit_from_a_fixed_start(cluster.KMeans)


@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_that_scikit_learns_own_does():
    excused = {
        "check_sample_weight_equivalence_on_dense_data": "seeding is random",
        "check_sample_weight_equivalence_on_sparse_data": "seeding is random",
    }
    results = check_estimator(KMeans(), expected_failed_checks=excused)
    assert [result["status"] for result in results].count("passed") > 50


@pytest.mark.parametrize("attribute", ["cluster_centers_", "labels_", "inertia_", "n_features_in_"])
def test_a_fitted_attribute_is_scikit_learns(ours, theirs, attribute):
    np.testing.assert_allclose(getattr(ours, attribute), getattr(theirs, attribute))


@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def test_a_method_gives_scikit_learns_result_even_after_pickling(ours, theirs, method):
    unpickled = pickle.loads(pickle.dumps(ours))
    np.testing.assert_allclose(getattr(unpickled, method)(IRIS), getattr(theirs, method)(IRIS))


def test_it_has_all_of_scikit_learns_parameters(ours, theirs):
    assert set(theirs.get_params()) <= set(ours.get_params())


def test_it_names_its_output_columns_in_a_pipeline():
    steps = pipeline.make_pipeline(preprocessing.StandardScaler(), KMeans(2, n_init=10))
    steps.set_output(transform="pandas")
    assert list(steps.fit_transform(IRIS).columns) == ["kmeans0", "kmeans1"]


def test_too_few_distinct_points_give_k_centers_with_a_warning():
    with pytest.warns(match="distinct"):
        estimator = KMeans(3).fit([[1], [1], [2]])
    assert estimator.cluster_centers_.shape == (3, 1)


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        pytest.param({"n_clusters": 151}, "n_samples=150", id="more clusters than rows"),
        pytest.param({"n_init": 0}, "n_init must be", id="no starts"),
        pytest.param({"init": "best"}, "init must be", id="unknown seeding"),
        pytest.param({"n_clusters": 3, "init": np.eye(4)}, "init has the shape", id="too many centers"),
    ],
)
def test_a_wrong_parameter_raises_a_value_error(parameters, words):
    with pytest.raises(ValueError, match=words):
        KMeans(**parameters).fit(IRIS)


@pytest.mark.parametrize("method", ["fit", "fit_predict", "fit_transform"])
def test_sample_weight_may_be_positional(method):
    model = KMeans(1)
    getattr(model, method)([[0.0], [4.0]], None, [3, 1])
    assert model.cluster_centers_.tolist() == [[1]]


def test_init_gets_its_random_state_by_keyword():
    def init(points, k, *, random_state):
        return points[random_state.permutation(len(points))[:k]]

    assert KMeans(2, init=init).fit([[0.0], [4.0]]).inertia_ == 0
