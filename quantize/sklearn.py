"""An estimator that stands in for scikit-learn's `KMeans`. It needs the `sklearn` extra."""

import math
import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np

from quantize.extras import missing_extra

if lack := missing_extra("sklearn", "sklearn"):
    raise ImportError(f"quantize.sklearn {lack}")

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from quantize.api.points import kmeans
from quantize.arrays import Floats, Labels
from quantize.cluster.assign.labeling import label
from quantize.cluster.params import Effort
from quantize.cluster.points import EMPTY, as_rows, as_weights
from quantize.cluster.sparse import SparsePoints
from quantize.cluster.tally import Tally
from quantize.table.read.npz import from_scipy

INITS_PER_FIT = 10  # one of our fits is at least as good as the best of this many of scikit-learn's
USUAL_MAX_ITER, USUAL_TOL = 300, 1e-4  # scikit-learn's defaults, for which ours stand


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-means with scikit-learn's parameters, methods and attributes. docs/library.md has the few differences."""

    cluster_centers_: Any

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
        self.n_clusters, self.init, self.n_init, self.max_iter, self.tol = n_clusters, init, n_init, max_iter, tol
        self.verbose, self.random_state, self.copy_x, self.algorithm = verbose, random_state, copy_x, algorithm
        self.effort = effort

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster (n_samples, n_features) points, which are not changed."""
        X, k = self._checked(X, reset=True), self.n_clusters
        if not isinstance(k, Integral) or not 1 <= k <= X.shape[0]:
            raise ValueError(f"n_clusters must be a whole number from 1 to n_samples={X.shape[0]}, not {k!r}")
        if self.n_init != "auto" and not (isinstance(self.n_init, Integral) and self.n_init >= 1):
            raise ValueError(f"n_init must be 'auto' or a whole number of at least 1, not {self.n_init!r}")
        random_state = check_random_state(self.random_state)
        result = kmeans(
            X,
            k,
            weights=_weights(sample_weight, X) if sample_weight is not None else None,
            seed=int(self.random_state if isinstance(self.random_state, Integral) else random_state.randint(2**31 - 1)),
            init=self._initial_centers(X, random_state),
            tol=None if self.tol == USUAL_TOL else self.tol,
            max_iter=None if self.max_iter == USUAL_MAX_ITER else self.max_iter,
            effort=self.effort,
            restarts=1 if self.n_init == "auto" else math.ceil(int(self.n_init) / INITS_PER_FIT),
        )
        if (found := len(result.centers)) < k:
            message = f"Only {found} of n_clusters={k} clusters are distinct, since X has no more distinct points."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.cluster_centers_ = result.centers[np.minimum(np.arange(k), found - 1)].astype(X.dtype)
        self.labels_, self.inertia_, self.n_iter_ = result.labels, result.sse, min(result.passes, self.max_iter)
        self._n_features_out, self._centers = k, result.centers
        return self

    def _initial_centers(self, X: Any, random_state: Any) -> Floats | None:
        if isinstance(self.init, str):
            if self.init not in ("k-means++", "random"):
                raise ValueError(f"init must be 'k-means++', 'random', centers or a function, not {self.init!r}")
            return None
        centers = check_array(self.init(X, self.n_clusters, random_state) if callable(self.init) else self.init)
        if centers.shape != (self.n_clusters, X.shape[1]):
            raise ValueError(f"init has the shape {centers.shape}, not {(self.n_clusters, X.shape[1])}")
        return np.asarray(centers, np.float64)

    def predict(self, X: Any) -> Labels:
        """The nearest center of each point."""
        return self._label(X, None)[0]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of the squared distances to the nearest centers."""
        return -float(self._label(X, sample_weight)[1].errors.sum())

    def transform(self, X: Any) -> Any:
        """The (n_samples, n_clusters) distances to the centers."""
        check_is_fitted(self)
        return euclidean_distances(self._checked(X, reset=False), self.cluster_centers_)

    def _label(self, X: Any, sample_weight: Any) -> tuple[Labels, Tally]:
        check_is_fitted(self)
        X, centers = self._checked(X, reset=False), np.asarray(self.cluster_centers_)
        # float32 rounds the centers that gave `labels_`. They stand unless the user has set others.
        exact = getattr(self, "_centers", centers)
        centers = exact if np.array_equal(exact.astype(centers.dtype), centers) else centers
        centers, weights = np.ascontiguousarray(centers, np.float64), _weights(sample_weight, X)
        if not hasattr(X, "tocsr"):
            return label(as_rows(X), centers, weights)
        points = SparsePoints(from_scipy(X), weights)
        tally = points.assign(centers)
        return points.last_labels, tally

    def _checked(self, X: Any, reset: bool) -> Any:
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
    return as_weights(np.full(X.shape[0], weights) if weights.ndim == 0 else weights, X.shape[0])
