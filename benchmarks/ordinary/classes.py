"""Generated classes. Each kind takes a generator and a number of rows."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from redistill import noise

WORDS = np.array(
    ["parcel", "invoice", "called", "again", "late", "thanks", "blue", "door", "monday", "form"]
)


def numbers(rng, rows, columns):
    return pd.DataFrame(rng.normal(size=(rows, columns)).round(4)).add_prefix("x")


def happens(rng, chance):
    return np.where(rng.random(len(chance)) < chance, "yes", "no")


def one_of(rng, chances):
    return np.char.add(
        "c", (rng.random(len(chances))[:, None] > chances.cumsum(1)).sum(1).astype(str)
    )


def notes(rng, rows):
    return [" ".join(words) + "." for words in rng.choice(WORDS, (rows, 7))]


def outcome(chance, columns=6):
    """An event whose chance is a function of the columns."""

    def kind(rng, rows):
        x = numbers(rng, rows, columns)
        return x, happens(rng, np.asarray(chance(x)))

    return kind


def by_category(*chances):
    def kind(rng, rows):
        level = rng.integers(len(chances), size=rows)
        x = numbers(rng, rows, 4).assign(plan=np.char.add("p", level.astype(str)))
        return x, happens(rng, np.array(chances)[level])

    return kind


def by_segment(*chances):
    def kind(rng, rows):
        segment = rng.integers(len(chances), size=rows)
        x = numbers(rng, rows, 8) + 5 * np.eye(len(chances), 8)[segment]
        return x, happens(rng, np.array(chances)[segment])

    return kind


def with_notes(kind):
    def noted(rng, rows):
        x, *labels = kind(rng, rows)
        return x.assign(note=notes(rng, rows)), *labels

    return noted


def choice_by_region(rng, rows):
    region = rng.integers(4, size=rows)
    x = numbers(rng, rows, 3).assign(region=np.array(list("NESW"))[region])
    return x, one_of(rng, 0.1 + 0.6 * np.eye(4)[region])


def choice_by_taste(rng, rows):
    x = numbers(rng, rows, 8)
    return x, one_of(rng, softmax(1.2 * x.to_numpy()[:, :6], axis=1))


def two_flags(rng, rows):
    x = numbers(rng, rows, 5).assign(a=rng.integers(2, size=rows), b=rng.integers(2, size=rows))
    return x, happens(rng, np.where(x.a != x.b, 0.85, 0.15))


def stars(rng, rows):
    x = numbers(rng, rows, 5)
    return x, 1 + np.digitize(x.x0 + x.x1 + 0.8 * rng.normal(size=rows), [-2, -0.7, 0.7, 2])


def only_categories(rng, rows):
    x = pd.DataFrame({name: rng.choice(list("uvw"), rows) for name in ("tier", "area", "source")})
    return x, happens(rng, expit(1.5 * (x.tier == "u") - (x.area == "v") - 0.5).to_numpy())


def many_flags(rng, rows):
    x = pd.DataFrame(1 * (rng.random((rows, 300)) < 0.3)).add_prefix("has")
    return x, happens(rng, np.where(x.has0, 0.4, 0.05))


def with_gaps(rng, rows):
    x = numbers(rng, rows, 5)
    is_blank = rng.random(rows) < 0.3
    chance = expit(x.x0 + 2 * is_blank - 1).to_numpy()
    return x.assign(x1=x.x1.mask(is_blank)), happens(rng, chance)


def customers(rng, rows):
    who = rng.permutation(rows) // 5
    x = numbers(rng, rows // 5, 5)
    y = happens(rng, expit(1.5 * x.x0.to_numpy()))
    x = x.iloc[who].reset_index(drop=True) + 0.1 * numbers(rng, rows, 5)
    return x.assign(customer_id=who + rng.integers(10**6)), y[who]


def dated(rng, rows):
    x = numbers(rng, rows, 4)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(rng.integers(700, size=rows)), "D")
    return x.assign(created=days), happens(rng, expit(1.5 * x.x0.to_numpy()))


def clouds(classes, gap, columns=10):
    def kind(rng, rows):
        true = rng.integers(classes, size=rows)
        x = numbers(rng, rows, columns) + gap * np.eye(classes, columns)[true]
        return x, np.char.add("c", true.astype(str))

    return kind


def by_rule(rng, rows):
    x = numbers(rng, rows, 5)
    return x, np.where((x.x0 > 0.5) | (x.x1 < -1), "refer", "accept")


def tags(chances):
    """Three labels a row, each with its own chance."""

    def kind(rng, rows):
        x = numbers(rng, rows, 4).assign(**{k: rng.integers(2, size=rows) for k in "abc"})
        marks = rng.random((rows, 3)) < chances(x)
        return x, np.array(["|".join(np.array(["p", "q", "r"])[row]) for row in marks])

    return kind


def flipped(kind, flip, rate):
    def noisy(rng, rows):
        x, true = kind(rng, rows)
        return x, flip(true, rate, random_state=rng), true

    return noisy


def sorted_by_label(rng, rows):
    x, given, true = flipped(clouds(4, 4), noise.flip_random, 0.2)(rng, rows)
    order = np.argsort(given, kind="stable")
    days = pd.date_range("2023-05-01", periods=rows, freq="5h").normalize()
    return x.iloc[order].assign(added=days), given[order], true[order]


def visits(rng, rows):
    x, given, true = flipped(clouds(3, 4), noise.flip_random, 0.2)(rng, rows // 10)
    who = np.repeat(np.arange(len(true)), 10)
    x = x.iloc[who].reset_index(drop=True) + 0.05 * numbers(rng, rows, 10)
    return x.assign(patient_id=who), given[who], true[who]


def tier_decides(rng, rows):
    x = only_categories(rng, rows)[0]
    return x, np.where(x.tier == "u", "high", "low")


def tag_pairs(rng, rows):
    x, true = clouds(8, 6)(rng, rows)
    true = np.array([f"{name}a|{name}b" for name in true])
    return x, np.where(rng.random(rows) < 0.04, rng.permutation(true), true), true


churn = outcome(lambda x: expit(1.5 * x.x0 + x.x1 - 1))
CLEAN = {
    "churn": churn,
    "churn, 60 columns": outcome(lambda x: expit(1.5 * x.x0 + x.x1 - 1), 60),
    "churn, 300 columns": outcome(lambda x: expit(2 * x.x0 + x.x1 - 1), 300),
    "churn with notes": with_notes(churn),
    "a weak signal": outcome(lambda x: expit(0.4 * x.x0)),
    "no signal": outcome(lambda x: 0 * x.x0 + 0.3),
    "a rare event": outcome(lambda x: expit(1.5 * x.x0 - 4)),
    "a floor and a ceiling": outcome(lambda x: 0.15 + 0.7 * expit(2 * x.x0 + x.x1)),
    "a threshold, 70% and 20%": outcome(lambda x: np.where(x.x0 > 0.5, 0.7, 0.2)),
    "a threshold, 85% and 15%": outcome(lambda x: np.where(x.x0 > 0, 0.85, 0.15)),
    "a threshold, 60 columns": outcome(lambda x: np.where(x.x0 > 0, 0.4, 0.05), 60),
    "a category, 70% and 20%": by_category(0.7, 0.2),
    "a category, 80% and 20%": by_category(0.8, 0.2),
    "a category, 40% and 5%": by_category(0.4, 0.05),
    "a category of 12 levels": by_category(*np.linspace(0.05, 0.95, 12)),
    "a category with notes": with_notes(by_category(0.75, 0.25)),
    "two flags": two_flags,
    "two segments": by_segment(0.65, 0.1),
    "four segments": by_segment(0.05, 0.3, 0.6, 0.9),
    "a choice by region": choice_by_region,
    "a choice by taste": choice_by_taste,
    "stars": stars,
    "only categories": only_categories,
    "300 flags": many_flags,
    "gaps": with_gaps,
    "customers": customers,
    "dated": dated,
    "parted clouds": clouds(4, 5),
    "overlapping clouds": clouds(5, 1.5),
    "a rule": by_rule,
    "tags by flags": tags(lambda x: np.where(x[list("abc")], 0.7, 0.1)),
    "tags by numbers": tags(lambda x: expit(2 * x[["x0", "x1", "x2"]].to_numpy())),
}
NOISY = {
    "clouds, flipped": flipped(clouds(4, 4), noise.flip_random, 0.2),
    "two clouds, flipped": flipped(clouds(2, 4), noise.flip_random, 0.1),
    "clouds, pair flips": flipped(clouds(6, 4), noise.flip_pairs, 0.3),
    "wide clouds, flipped": flipped(clouds(5, 5, 100), noise.flip_random, 0.2),
    "clouds with notes, flipped": with_notes(flipped(clouds(4, 4), noise.flip_random, 0.2)),
    "a tier, flipped": flipped(tier_decides, noise.flip_random, 0.05),
    "sorted by label": sorted_by_label,
    "visits": visits,
    "pairs of tags, swapped": tag_pairs,
}
