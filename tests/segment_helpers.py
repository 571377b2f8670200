"""A table of customers with three planted segments, for the tests of the mixed metric."""

import numpy as np
import pandas as pd

AMOUNTS = ["spend", "age"]
CATEGORIES = ["plan", "member"]
PLANS = np.array(["basic", "pro", "family"])


def customers(n_rows=600, seed=0, gaps=0.0):
    """Return a DataFrame, and each row's segment. `gaps` is the share of the cells in use that are empty."""
    rng = np.random.default_rng(seed)
    segments = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame(
        {
            "spend": np.exp(rng.normal(np.array([3, 5, 7])[segments], 0.4)).round(2),
            "age": rng.normal(np.array([25, 65, 45])[segments], 4).round(),
            "plan": PLANS[np.where(rng.random(n_rows) < 0.9, segments, rng.choice(3, n_rows))],
            "member": pd.array(rng.random(n_rows) < np.array([0.1, 0.9, 0.9])[segments], "boolean"),
        }
    )
    frame = frame.mask(rng.random(frame.shape) < gaps)
    frame.insert(0, "customer_id", np.arange(n_rows))
    frame["note"] = [f"called about order {number}" for number in rng.permutation(n_rows)]
    return frame, segments
