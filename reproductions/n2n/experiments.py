"""Each experiment names its runs; scoring and printing are the same for all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from redistill import deep
from redistill.deep import published
from redistill.train.plan import usual_batch_size
from reproductions.n2n.bench import Bench, tensors

PAIR_RATE = 0.45
LAMBDAS = (0.0, 1.0, 3.0, 10.0, 30.0)
IMITATED_ROWS = 4000
AUTO = deep.N2N(lambda0="auto")

# The supplement's Table 4. Its first four baselines were measured by others, on another network.
TABLE_4 = {
    "ce": {"mnist": 55.58, "cifar10": 74.17},
    "forward": {"mnist": 0.24, "cifar10": 6.61},
    "decoupling": {"mnist": 58.03, "cifar10": 48.80},
    "mentornet": {"mnist": 80.88, "cifar10": 58.14},
    "coteaching": {"mnist": 87.63, "cifar10": 72.62},
    "sce": {"mnist": 90.785, "cifar10": 78.71},
    "n2n": {"mnist": 91.08, "cifar10": 81.38},
}


@dataclass(frozen=True, eq=False)
class Entry:
    """One line of a results table. The method is built late, since some train a teacher first."""

    bench: Bench
    key: str
    method: Callable[[], deep.Method]
    paper: float | None = None

    def train(self) -> deep.Training:
        """Run it, or read it back."""
        return self.bench.run(self.key, self.method())


def table4(bench: Bench) -> Iterator[Entry]:
    """Every method under 45% pair flips."""
    bench = replace(bench, noise="pair45")
    n2n = published.n2n_for_noisy_labels(bench.family, rate=PAIR_RATE)
    plain = Entry(bench, "ce", deep.CrossEntropy)
    # A warm-up that outlasted a short run would leave its method as plain training.
    early = max(1, bench.schedule.rounds * bench.schedule.passes // 3)
    methods: dict[str, Callable[[], deep.Method]] = {
        "ce": deep.CrossEntropy,
        "forward": lambda: deep.ForwardCorrection(teacher=plain.train().network),
        "decoupling": lambda: deep.Decoupling(warm_up=min(deep.Decoupling.warm_up, early)),
        "mentornet": deep.SelfPacedMentorNet,
        "coteaching": lambda: deep.CoTeaching(
            noise_rate=PAIR_RATE, warm_up=min(deep.CoTeaching.warm_up, early)
        ),
        "sce": lambda: published.symmetric_cross_entropy(bench.family),
        "distill": lambda: deep.SelfDistillation(teacher=plain.train().network),
        "n2n-one-level": lambda: replace(n2n, levels=1),
        "n2n": lambda: n2n,
        "n2n-authors": lambda: published.authors_n2n(lambda0=n2n.lambda0, lambda1=n2n.lambda1),
        "n2n-auto": lambda: AUTO,
        "n2n-sce": lambda: replace(AUTO, base=methods["sce"]()),
        "n2n-forward": lambda: replace(AUTO, base=methods["forward"]()),
        "posterior": deep.Posterior,
    }
    for key, method in methods.items():
        yield Entry(bench, key, method, TABLE_4.get(key, {}).get(bench.family))


def figure1(bench: Bench) -> Iterator[Entry]:
    """Two-level N2N under 45% pair flips, against λ₀."""
    bench = replace(bench, noise="pair45")
    n2n = published.n2n_for_noisy_labels(bench.family, rate=PAIR_RATE)
    # These two are runs of Table 4 as well, and are not trained twice.
    shared = {0.0: Entry(bench, "ce", deep.CrossEntropy), n2n.lambda0: _n2n(bench, n2n)}
    for value in sorted({*LAMBDAS, n2n.lambda0}):
        yield shared.get(value) or _n2n(bench, n2n, f"n2n-lambda{value:g}", lambda0=value)


def variants(bench: Bench) -> Iterator[Entry]:
    """Our departures from the authors' code, one at a time, from our side and then from theirs."""
    bench = replace(bench, noise="symmetric50")
    n2n = published.n2n_for_noisy_labels(bench.family, rate=0.5)
    yield _n2n(bench, n2n)
    yield _n2n(bench, n2n, "n2n-uncached", cache=False)
    yield _n2n(bench, n2n, "n2n-free-first-round", steps={2: 1.0})
    theirs = published.authors_n2n(lambda0=n2n.lambda0, lambda1=n2n.lambda1)
    yield _n2n(replace(bench, noise="pair45"), theirs, "n2n-authors-stepped", steps=n2n.steps)


def symmetric(bench: Bench) -> Iterator[Entry]:
    """Symmetric noise at 20% and 50%, with Table 2's λ values."""
    for percent in (20, 50):
        n2n = published.n2n_for_noisy_labels(bench.family, rate=percent / 100)
        yield from _with_and_without(replace(bench, noise=f"symmetric{percent}"), n2n)


def command(bench: Bench) -> Iterator[Entry]:
    """Plain training, N2N and the posterior, with the batches and rates of `redistill train`."""
    schedule = replace(bench.schedule, batch_size=usual_batch_size(bench.rows))
    noises = ("human",) if bench.name == "cifar10n" else ("symmetric50", "pair45")
    for noise in ("clean", *noises):
        own = replace(bench, noise=noise, schedule=schedule, as_the_command=True)
        yield Entry(own, "ce", deep.CrossEntropy)
        yield _n2n(own, AUTO, "n2n-auto")
        yield Entry(own, "posterior", deep.Posterior)


def human(bench: Bench) -> Iterator[Entry]:
    """CIFAR-10N's worst labels, 40% of which are wrong."""
    n2n = published.n2n_for_noisy_labels(bench.family, rate=0.4)
    return _with_and_without(replace(bench, noise="human"), n2n)


def clean(bench: Bench) -> Iterator[Entry]:
    """True labels, with Table 1's λ values for the number of rows."""
    n2n = published.n2n_for_clean_labels(bench.family, rows=bench.rows)
    return _with_and_without(replace(bench, noise="clean"), n2n)


def disagreement(entry: Entry) -> float:
    """Return section 2.3's δ for a run, from the smallest network's fit on unused rows."""
    bench = entry.bench
    unused = slice(bench.rows, bench.rows + IMITATED_ROWS)
    pictures, labels = bench.pictures.train[unused], bench.pictures.labels
    if len(pictures) == 0:
        raise SystemExit("Growth is estimated on rows that training left out. Lower --rows.")
    classes = int(labels.max()) + 1
    growth = deep.estimate_growth(
        entry.train().network,
        lambda: deep.networks.small_networks(classes, shape=pictures.shape[1:])[-1],
        bench.dataset,
        tensors(pictures, 0 * labels[unused]),
        schedule=deep.Schedule(rounds=10, passes=1, drops=(9,)),
        device=bench.device,
        seed=bench.seed,
    )
    return growth.disagreement


def _n2n(bench: Bench, method: deep.N2N, key: str = "n2n", **changes: object) -> Entry:
    return Entry(bench, key, partial(replace, method, **changes))


def _with_and_without(bench: Bench, n2n: deep.N2N) -> Iterator[Entry]:
    yield Entry(bench, "ce", deep.CrossEntropy)
    yield _n2n(bench, n2n)


EXPERIMENTS = {
    each.__name__: each for each in (table4, figure1, variants, symmetric, command, human, clean)
}
