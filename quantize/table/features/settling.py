"""Fitting points of which some have gaps."""

from dataclasses import replace

from quantize.table.fit import Features, FitSettings, FittedTable, fit_table


def fit_with_gaps(features: Features, settings: FitSettings, *, keep_labels: bool, keep_trace: bool) -> FittedTable:
    """Return `fit_table` of some features. If they have gaps, Lloyd then settles the centers on the cells alone."""
    has_gaps = features.with_gaps is not None
    rough = fit_table(features, settings, keep_labels=keep_labels and not has_gaps, keep_trace=keep_trace)
    if features.with_gaps is None:
        return rough

    n_locked = 0 if settings.lock is None else len(settings.lock.centers)
    params = settings.params._replace(k=len(rough.table.centers), max_error=None, method="kmeans")
    if settings.params.method != "kmeans":  # moving the centers would make it another method
        params = params._replace(max_iter=0)
    free_centers = replace(rough.table, centers=rough.table.centers[n_locked:])
    settled = fit_table(
        features._replace(points=features.with_gaps),
        settings._replace(params=params, init=free_centers),
        keep_labels=False,
        keep_trace=keep_trace,
    )
    return settled._replace(passes=rough.passes + settled.passes, trace=rough.trace + settled.trace)
