"""One start of k-means-constrained. Give it a .npy file, k, and the least and the most size.

It writes labels.npy, and prints the CPU seconds of the fit.
"""

import sys
import time

import numpy as np
from k_means_constrained import KMeansConstrained

points = np.load(sys.argv[1])
k, low, high = map(int, sys.argv[2:])
started = time.process_time()
model = KMeansConstrained(k, size_min=low, size_max=high, n_init=1, random_state=0).fit(points)
print(time.process_time() - started)
np.save("labels.npy", model.labels_)
