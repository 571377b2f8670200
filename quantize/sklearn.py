"""An estimator that stands in for scikit-learn's `KMeans`. It needs the `sklearn` extra."""

import math
import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np

from quantize.extras import missing_extra

if missing_extra("sklearn", "sklearn"):
    raise ImportError(f"quantize.sklearn {missing_extra('sklearn', 'sklearn')}")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from quantize.api.points import kmeans
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.labeling import label
from quantize.cluster.params import Effort
from quantize.cluster.points import EMPTY
from quantize.cluster.sparse import SparsePoints
from quantize.cluster.tally import Tally
from quantize.cluster.validation import as_rows, as_weights
from quantize.inputs import is_sparse_matrix
from quantize.table.read.npz import from_scipy

INITS_PER_FIT = 10  # one of our fits is at least as good as the best of this many of scikit-learn's
# These are scikit-learn's defaults. Left as they are, they stand for our own.
USUAL_MAX_ITER = 300
USUAL_TOL = 1e-4
MAX_SEED = 2**31 - 1


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-means with scikit-learn's parameters, methods and attributes. docs/library.md has the few differences."""

    cluster_centers_: Any
    labels_: Labels

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = USUAL_MAX_ITER,
        tol: float = USUAL_TOL,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        effort: Effort = "default",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.effort = effort

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster (n_samples, n_features) points, which are not changed."""
        X = self._checked(X, reset=True)
        k = self.n_clusters
        if not isinstance(k, Integral) or not 1 <= k <= X.shape[0]:
            raise ValueError(f"n_clusters must be a whole number from 1 to n_samples={X.shape[0]}, not {k!r}")
        restarts = self._restarts()
        random_state = check_random_state(self.random_state)
        seed = self.random_state if isinstance(self.random_state, Integral) else random_state.randint(MAX_SEED)
        result = kmeans(
            X,
            k,
            weights=None if sample_weight is None else _weights(sample_weight, X),
            seed=int(seed),
            init=self._initial_centers(X, random_state),
            tol=None if self.tol == USUAL_TOL else self.tol,
            max_iter=None if self.max_iter == USUAL_MAX_ITER else self.max_iter,
            effort=self.effort,
            restarts=restarts,
        )

        n_found = len(result.centers)
        if n_found < k:
            message = f"Only {n_found} of n_clusters={k} clusters are distinct, since X has no more distinct points."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        with_last_repeated = np.minimum(np.arange(k), n_found - 1)  # scikit-learn promises k centers
        self.cluster_centers_ = result.centers[with_last_repeated].astype(X.dtype)
        self.labels_ = result.labels
        self.inertia_ = result.sse
        self.n_iter_ = min(result.passes, self.max_iter)
        self._n_features_out = k
        self._exact_centers = result.centers
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        """Cluster the points, and return each one's cluster."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Cluster the points, and return their (n_samples, n_clusters) distances to the centers."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def _restarts(self) -> int:
        """Return how many of our fits stand for `n_init` of scikit-learn's."""
        if self.n_init == "auto":
            return 1
        if not isinstance(self.n_init, Integral) or self.n_init < 1:
            raise ValueError(f"n_init must be 'auto' or a whole number of at least 1, not {self.n_init!r}")
        return math.ceil(int(self.n_init) / INITS_PER_FIT)

    def _initial_centers(self, X: Any, random_state: Any) -> Floats | None:
        """Return the (n_clusters, n_features) centers that `init` gives, or None if they are to be seeded."""
        if isinstance(self.init, str):
            if self.init not in ("k-means++", "random"):
                raise ValueError(f"init must be 'k-means++', 'random', centers or a function, not {self.init!r}")
            return None
        centers = self.init(X, self.n_clusters, random_state=random_state) if callable(self.init) else self.init
        centers = check_array(centers)
        if centers.shape != (self.n_clusters, X.shape[1]):
            raise ValueError(f"init has the shape {centers.shape}, not {(self.n_clusters, X.shape[1])}")
        return np.asarray(centers, np.float64)

    def predict(self, X: Any) -> Labels:
        """Return the nearest center of each point."""
        labels, _ = self._label(X, sample_weight=None)
        return labels

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the weighted sum of the squared distances to the nearest centers."""
        _, tally = self._label(X, sample_weight)
        return -float(tally.errors.sum())

    def transform(self, X: Any) -> Any:
        """Return the (n_samples, n_clusters) distances to the centers."""
        check_is_fitted(self)
        return euclidean_distances(self._checked(X, reset=False), self.cluster_centers_)

    def _label(self, X: Any, sample_weight: Any) -> tuple[Labels, Tally]:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        centers = np.asarray(self.cluster_centers_)
        # float32 rounds the centers that gave `labels_`, so those are used unless the user has set others.
        exact = getattr(self, "_exact_centers", centers)
        if np.array_equal(exact.astype(centers.dtype), centers):
            centers = exact
        centers = np.ascontiguousarray(centers, np.float64)
        weights = _weights(sample_weight, X)
        if not is_sparse_matrix(X):
            return label(as_rows(X), centers, weights)
        points = SparsePoints(from_scipy(X), weights)
        tally = points.assign(centers)
        return points.last_labels, tally

    def _checked(self, X: Any, *, reset: bool) -> Any:
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32], order="C", accept_sparse="csr")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        return tags


def _weights(values: Any, X: Any) -> Floats:
    if values is None:
        return EMPTY
    weights = np.asarray(values)
    if weights.ndim > 1:
        raise ValueError(f"sample_weight must be a number or have one dimension, not the shape {weights.shape}")
    if weights.ndim == 0:
        weights = np.full(X.shape[0], weights)
    return as_weights(weights, X.shape[0])
