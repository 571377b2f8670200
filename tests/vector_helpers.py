"""Data and checks for the tests of wide and sparse points."""

import io

import numpy as np
import scipy.sparse
import scipy.spatial
from sklearn import preprocessing

N_TOPICS = 6
TOPIC_WORDS = 30  # that belong to each topic


def assert_exact(points, result, weights=1):
    """Check, by SciPy, that every point has its nearest center, and that the clusters' weights and errors are right."""
    if scipy.sparse.issparse(points):
        points = points.toarray()
    squares = scipy.spatial.distance.cdist(points.astype(float), result.centers, "sqeuclidean")
    own_squares = squares[np.arange(len(squares)), result.labels]
    rounding = 1e-9 * squares.mean()
    weights = np.broadcast_to(weights, len(squares))
    errors = np.bincount(result.labels, weights * own_squares)
    np.testing.assert_allclose(own_squares, squares.min(axis=1), atol=rounding)
    np.testing.assert_allclose(result.weights, np.bincount(result.labels, weights))
    np.testing.assert_allclose(result.errors, errors, rtol=1e-6, atol=rounding)


def documents(count=600, width=5000):
    """Return a sparse matrix of unit rows, and each row's topic. A row has ten of its topic's words and ten of any."""
    generator = np.random.default_rng(0)
    topics = np.arange(count) % N_TOPICS
    topic_words = topics[:, None] * TOPIC_WORDS + generator.integers(TOPIC_WORDS, size=(count, 10))
    other_words = generator.integers(width, size=(count, 10))
    words = np.hstack([topic_words, other_words])
    rows = np.arange(count).repeat(words.shape[1])
    counts = scipy.sparse.coo_array((np.ones(words.size), (rows, words.ravel())), shape=(count, width))
    return scipy.sparse.csr_array(preprocessing.normalize(counts.tocsr())), topics


def npz(matrix):
    """Return the bytes of a sparse matrix as SciPy saves it."""
    file = io.BytesIO()
    scipy.sparse.save_npz(file, matrix)
    return file.getvalue()
