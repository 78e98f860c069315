"""ARISE in plain NumPy, a line for each sentence of docs/arise.md. It shares no code with the package."""

from itertools import combinations

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

EPS, TOL = 1e-12, 1e-9
# Seven weights, α, λ0, decay, η, screen
TABLE = np.array(
    [
        [16, 14, 12, 12, 10, 12, 12, 0.25, 0.18, 0.55, 0.08, 0.90],
        [8, 20, 18, 22, 10, 8, 6, 0.28, 0.12, 0.55, 0.06, 0.75],
        [25, 10, 6, 8, 20, 18, 7, 0.25, 0.22, 0.50, 0.14, 1],
        [6, 8, 5, 7, 8, 8, 28, 0.20, 0.08, 0.65, 0.08, 1],
        [1, 1, 1, 1, 1, 1, 1, 0.42, 0.18, 0.55, 0.12, 0.90],
        [12, 12, 10, 12, 10, 12, 14, 0.32, 0.28, 0.45, 0.12, 1],
        [18, 15, 12, 12, 10, 13, 10, 0.22, 0.05, 0.70, 0.04, 0.75],
        [15, 12, 10, 12, 12, 14, 13, 0.35, 0.15, 0.55, 0.18, 1],
        *([*weights, 0, 0, 0, 0, 1] for weights in np.eye(7)),
    ]
)


def profile_table(k):
    """With the weights normalised and the screen turned into a cap."""
    weights = TABLE[:, :7] / TABLE[:, :7].sum(axis=1, keepdims=True)
    return np.column_stack([weights, TABLE[:, 7:11], np.round(TABLE[:, 11] * max(700, k))])


def levels(scores):
    values, position = np.unique(scores, return_inverse=True)
    apart = np.diff(values) > TOL * np.maximum(1, np.maximum(abs(values[1:]), abs(values[:-1])))
    return np.r_[0, np.cumsum(apart)][position]


def falling(scores):
    return np.argsort(-levels(scores), kind="stable")


def argmax(scores):
    return np.argmax(scores >= scores.max(axis=-1, keepdims=True) - TOL, axis=-1)


def percentile(scores):
    scores = np.where(np.isfinite(scores), scores, 0)
    if np.ptp(scores) <= 2**-26:
        return np.zeros(len(scores))
    return (rankdata(levels(scores)) - 1) / (len(scores) - 1)


def quantile(X, numerator, denominator):
    ascending, (lower, rest) = np.sort(X, axis=0), divmod((len(X) - 1) * numerator, denominator)
    return ascending[lower] + rest / denominator * (ascending[lower + (rest > 0)] - ascending[lower])


def clean(X, train):
    """The kept columns of all rows, filled from the training rows, and their positions."""
    X = np.where(np.isfinite(X), X, np.nan)
    for column in X.T:
        known = column[train][~np.isnan(column[train])]
        column[np.isnan(column)] = quantile(known, 1, 2) if len(known) else 0
    kept = np.flatnonzero(X[train].var(axis=0, ddof=1) > EPS)
    return X[:, kept], kept


def pair_scores(A, B, whisker):
    def interval(C):
        q1, q3 = quantile(C, 1, 4), quantile(C, 3, 4)
        return np.maximum(C.min(0), q1 - whisker * (q3 - q1)), np.minimum(C.max(0), q3 + whisker * (q3 - q1))

    (la, ua), (lb, ub) = interval(A), interval(B)
    overlap, hull = np.maximum(0, np.minimum(ua, ub) - np.maximum(la, lb)), np.maximum(ua, ub) - np.minimum(la, lb)
    d, va, vb = B.mean(0) - A.mean(0), np.maximum(A.var(0, ddof=1), EPS), np.maximum(B.var(0, ddof=1), EPS)
    auc = (rankdata(np.vstack([A, B]), axis=0)[: len(A)].sum(0) - len(A) * (len(A) + 1) / 2) / (len(A) * len(B))
    return [
        np.where(hull > EPS, 1 - overlap / np.maximum(hull, EPS), 0),
        d**2 / (va + vb + EPS),
        abs(d) / (np.sqrt(va) + np.sqrt(vb) + EPS),
        abs(d) / np.sqrt(va / len(A) + vb / len(B) + EPS),
        np.log((va / vb + vb / va + 2) / 4) / 4 + d**2 / (va + vb) / 4,
        abs(2 * auc - 1),
    ]


def mutual_information(X, y, n_bins):
    cuts = [quantile(X, j, n_bins) for j in range(1, n_bins)]
    bins = sum((cut < X) & (cut > X.min(0)) for cut in cuts)
    distinct = rankdata(X, method="dense", axis=0) - 1
    bins = np.where(distinct.max(0) < n_bins, distinct, bins)
    joint = np.array([[(bins[y == k] == b).sum(0) for k in np.unique(y)] for b in range(n_bins)]) / len(y)
    independent = joint.sum(0, keepdims=True) * joint.sum(1, keepdims=True)
    return (joint * np.log(np.divide(joint, independent, out=np.ones_like(joint), where=joint > 0))).sum((0, 1))


def raw_scores(X, y, whisker=1.5, n_bins=3):
    pairs = [pair_scores(X[y == a], X[y == b], whisker) for a, b in combinations(np.unique(y), 2)]
    return np.swapaxes(pairs, 0, 1), mutual_information(X, y, n_bins)


def components(X, y, **options):
    """P (feature × 7) and Q (6 × pair × feature)."""
    pairwise, mi = raw_scores(X, y, **options)
    Q = np.apply_along_axis(percentile, 2, pairwise)
    return np.vstack([Q.mean(1), percentile(mi)]).T, Q


def draw(y, rng):
    smallest = np.bincount(y).min()
    m = min(smallest, max(2, int(0.7 * smallest)))
    return [np.concatenate([rng.permutation(np.flatnonzero(y == k))[:m] for k in np.unique(y)]) for _ in range(8)]


def paths(X, y, profiles, k, draws):
    """The path of each row of `profiles` on a clean training set."""
    (n, p), K, weights = X.shape, y.max() + 1, profiles[:, :7].T
    T = min(p, max(35, k))
    P, Q = components(X, y)
    R = P @ weights
    taken = dict.fromkeys(g for column in R.T for g in falling(column)[:T])
    size = min(p, max(len(taken), 700, k, 15 * T))
    space = np.sort(list(taken | dict.fromkeys(falling(R.mean(1))))[:size])
    X, R, Q = X[:, space], R[space], Q[..., space]
    S = np.mean([np.apply_along_axis(percentile, 0, components(X[d], y[d])[0] @ weights) for d in draws], axis=0)
    z = X - np.array([X[y == c].mean(0) for c in range(K)])[y]
    scale = np.sqrt((z**2).sum(0) / (n - K))
    z /= np.where(scale < EPS, 1, scale)

    def path(c):
        w, (alpha, lambda0, decay, eta, cap) = profiles[c, :6], profiles[c, 7:]
        base = (1 - alpha) * R[:, c] + alpha * S[:, c]
        U = np.tensordot(w / w.sum(), Q, 1).T if K > 2 and w.sum() else np.zeros((size, 1))
        left, chosen, cover, rho = list(falling(base)[: max(T, int(cap))]), [], 0, np.zeros(size)
        for t in range(T):
            penalty = lambda0 * (1 - decay * t / max(T - 1, 1))
            g = left.pop(argmax((base + eta * np.maximum(U - cover, 0).mean(1) - penalty * rho)[left]))
            chosen.append(g)
            cover, rho = np.maximum(cover, U[g]), np.maximum(rho, np.minimum(1, abs(z[:, g] @ z) / (n - K)))
        return space[chosen]

    return [path(c) for c in range(len(profiles))]


def knn(X, y, queries, weight, seed):
    scores = np.zeros((len(queries), len(weight)))
    for score, query in zip(scores, queries, strict=True):
        d2 = ((X - query) ** 2).sum(1)
        near = np.argsort(levels(d2), kind="stable")[:5]
        exact = near[d2[near] <= TOL]
        voters, closeness = (exact, 1) if len(exact) else (near, 1 / np.sqrt(d2[near]))
        np.add.at(score, y[voters], weight[y[voters]] * closeness)
    return scores / scores.sum(1, keepdims=True)


def svm(X, y, queries, weight, seed):
    model = SVC(gamma=1 / X.shape[1], class_weight=dict(enumerate(weight)), decision_function_shape="ovo").fit(X, y)
    pairs, scores = list(combinations(range(len(weight)), 2)), np.zeros((len(queries), len(weight)))
    seen, new = (model.decision_function(rows).reshape(len(rows), -1) for rows in (X, queries))
    for m, (a, b) in enumerate(pairs):
        sign = -1 if seen[y == a, m].mean() < seen[y == b, m].mean() else 1
        spread = seen[(y == a) | (y == b), m].std(ddof=1)
        share = expit(sign * new[:, m] / (spread if spread >= 1e-8 else 1))
        scores[:, a] += share
        scores[:, b] += 1 - share
    return scores / len(pairs)


def forest(X, y, queries, weight, seed):
    rng, scores = np.random.default_rng(seed), np.zeros((len(queries), len(weight)))
    for _ in range(120):
        counts = np.bincount(rng.integers(len(y), size=len(y)), minlength=len(y))
        tree = DecisionTreeClassifier(max_features="sqrt", random_state=int(rng.integers(2**31)))
        scores[np.arange(len(queries)), tree.fit(X, y, counts * weight[y]).predict(queries)] += 1 / 120
    return scores


def class_scores(classifier, X, y, queries, seed=0):
    mean, sd = X.mean(0), X.std(0, ddof=1)
    sd[sd < EPS] = 1
    return classifier((X - mean) / sd, y, (queries - mean) / sd, len(y) / (y.max() + 1) / np.bincount(y), seed)


def metrics(truth, called):
    table = np.zeros((truth.max() + 1,) * 2)
    np.add.at(table, (truth, called), 1)
    hits, actual, predicted = np.diag(table), table.sum(1), table.sum(0)
    chance = actual @ predicted / len(truth) ** 2
    kappa = (hits.sum() / len(truth) - chance) / (1 - chance)
    return np.array([np.mean(hits / actual), np.mean(2 * hits / (actual + predicted)), kappa])


def stage(folds, entrants, budgets, classifiers):
    """The entrants in their finishing order, with their losses and standard errors."""
    by_fold = []
    for X, y, train, test, fold_paths, seed in folds:

        def cell(classifier, panel, budget, X=X, y=y, train=train, test=test, seed=seed):
            scores = class_scores(classifier, X[train][:, panel], y[train], X[test][:, panel], [seed, budget])
            return metrics(y[test], argmax(scores))

        cells = [[cell(f, np.sort(fold_paths[c][:b]), b) for b in budgets for f in classifiers] for c in entrants]
        utility = (np.mean(cells, axis=1) + np.array([0, 0, 1])) / [1, 1, 2]
        regret = utility.max(0) - utility
        by_fold.append(0.7 * regret.max(1) + 0.3 * regret.mean(1))
    L, SE = np.mean(by_fold, axis=0), np.std(by_fold, axis=0, ddof=1) / np.sqrt(len(folds))
    order = np.lexsort([entrants, levels(SE), levels(L)])
    return entrants[order], L[order], SE[order]


def race(X, y, k, rng, classifiers):
    profiles, dealt, folds = profile_table(k), np.zeros(len(y), int), []
    for c in np.unique(y):
        dealt[rng.permutation(np.flatnonzero(y == c))] = np.arange((y == c).sum()) % 3
    for train, test in ((dealt != fold, dealt == fold) for fold in range(3)):
        filled, _ = clean(X, train)
        folds.append([filled, y, train, test, paths(filled[train], y[train], profiles, k, draw(y[train], rng))])
    folds = [[*fold, int(rng.integers(2**32))] for fold in folds]
    finalists = stage(folds, np.arange(15), [5, 15], [f for f in classifiers if f is not forest])[0][:3]
    finalists, L, SE = stage(folds, finalists, [1, 5, 10, 15, 20, 25, 30, 35], classifiers)
    weights = (L[0] + SE[0] + TOL >= L) * np.exp(-(L - L.min()) / 0.02) / (1 + SE / 0.02)
    consensus = weights / weights.sum() @ profiles[finalists]
    return np.r_[consensus[:-1], max(100, round(consensus[-1]))]


def arise(X, y, k=10, profile=None, seed=0, classifiers=(knn, svm, forest)):
    """The path, for a row of the table or by the race. Random numbers are used in the package's order."""
    rng, y = np.random.default_rng(seed), np.unique(y, return_inverse=True)[1]
    chosen = race(X, y, k, rng, classifiers) if profile is None else profile_table(k)[profile]
    filled, kept = clean(X, np.arange(len(y)))
    return kept[paths(filled, y, chosen[None], k, draw(y, rng))[0]]
