"""The rows whose labels teach the most, before any is known: one from each of as many clusters."""

import numpy as np

from redistill.arrays import Ints, Matrix, evenly

WIDTH, ROWS_OF_CLUSTER, STEPS, MOST_CLUSTERS = 64, 20, 10, 2000


def most_typical(features: Matrix, count: int, seed: int = 0) -> Ints:
    """Return `count` rows in order. For speed, many clusters are found within larger ones."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    rows = evenly(features.shape[0], ROWS_OF_CLUSTER * count)
    if len(rows) <= count:
        return rows
    points = features[rows]
    width = min(WIDTH, min(points.shape) - 1)
    points = PCA(width, random_state=seed).fit_transform(points) if width else points
    parts, chosen = -(-count // MOST_CLUSTERS), list[int]()
    regions = KMeans(parts, n_init=1, random_state=seed).fit_predict(points)
    for own in (np.flatnonzero(regions == region) for region in range(parts)):
        if clusters := min(len(own) * count // len(rows), len(np.unique(points[own], axis=0))):
            found = KMeans(clusters, n_init=1, max_iter=STEPS, random_state=seed).fit(points[own])
            misses = ((points[own] - found.cluster_centers_[found.labels_]) ** 2).sum(axis=1)
            order = np.argsort(misses, kind="stable")
            chosen += own[order[np.unique(found.labels_[order], return_index=True)[1]]].tolist()
    rest = np.setdiff1d(np.arange(len(rows)), chosen)
    rest = np.random.default_rng(seed).permutation(rest)[: count - len(chosen)]
    return rows[np.sort([*chosen, *rest])]
