"""From a search on a sample to a model and an audit of every row.

A noise-aware teacher is fitted to each half of the rows, to judge the other half. Their mean
starts the fit to both. It competes with the sample's model, and the verdict is of the winner.
"""

from dataclasses import dataclass, replace

import numpy as np

from redistill.arrays import Floats, Ints, Matrix, host
from redistill.evidence.ballots import Ballots
from redistill.evidence.confidence import label_weights
from redistill.evidence.inference import infer
from redistill.evidence.labels import BLANK, FEWEST_ROWS_OF_CLASS, NoiseModel
from redistill.evidence.posterior import probabilities
from redistill.evidence.reading import Scores
from redistill.evidence.stacking import fit_stack, some_rows
from redistill.evidence.transition import shrunk_transition
from redistill.figures.audit import CodedAudit, audit_rows
from redistill.figures.gain import Labelled, compare_on_labels
from redistill.figures.verdict import trails
from redistill.folds.survey import Survey, take
from redistill.intervals import NO_SAMPLE
from redistill.linear.model import LinearModel
from redistill.linear.store import Store
from redistill.models import logistic
from redistill.models.base import Blend, Fit, Scorer, logits_beside
from redistill.models.builtin import BuiltIn
from redistill.progress import Progress
from redistill.search.blending import Blended
from redistill.search.classes import ClassSearch, Findings
from redistill.search.labels import EncodedLabels
from redistill.search.large.every_row import Family
from redistill.search.large.passes import AuditRows, held_out_logits, logits_of
from redistill.search.learning import Learnt, first_rows

AWARE_PENALTY = 1 / 4  # Of the plain model's, part of which only held the noise down.


@dataclass(eq=False)
class Extension:
    """`labels`, `weights` and `groups` are of every row of the `store`."""

    store: Store
    survey: Survey
    labels: EncodedLabels
    weights: Floats
    groups: Ints | None
    search: ClassSearch
    rng: np.random.Generator
    progress: Progress

    def __post_init__(self) -> None:
        assert isinstance(self.search.models, BuiltIn)
        self.models, self.problem = self.search.models, self.search.problem
        self.weights = (self.weights / self.weights[self.weights > 0].mean()).astype(np.float32)
        self.usable = (self.weights > 0) & (self.labels.given != BLANK)
        self.counts = np.bincount(self.survey.halves[self.usable], minlength=2)
        self.halves = self.survey.halves[self.survey.searched][self.problem.order]

    def findings(self) -> Findings:
        search, labels, some = self.search, self.labels, self.survey.searched
        learnt, teachers = search.learnt, None
        if not isinstance(labels.observed, Ballots):
            unseen = take(self.store, self.survey.compared)
            notes = {"given": labels.given.astype(np.int32), "halves": self.survey.halves}
            self.store.keep(notes | {"weights": self.weights * self.usable}, self.problem.device)
            # A model that has the class shares is worth more than one of more rows with their bias.
            if self.usable.sum() > self.usable[some].sum() and not (
                labels.class_shares is not None and search.evidence.kind.is_judged
            ):
                learnt, teachers = self._of_every_row(unseen) or (learnt, None)
        self._step(5)
        found = search.findings(learnt, self.rng)
        if found.held_out and (learnt is search.learnt or search.evidence.checked):
            found = replace(found, held_out=replace(found.held_out, rows=some[learnt.rows]))
        audit = self._audit(found, learnt, teachers)
        self._step(6)
        return replace(found, audit=audit)

    def _step(self, done: int) -> None:
        self.progress("Fitting every row", done, 6)

    def _of_every_row(self, unseen: Matrix) -> tuple[Learnt, list[Scorer]] | None:
        """Return what the labels of every row teach, unless the sample's model is the better."""
        problem, store, sampled = self.problem, self.store, self.search.learnt
        evidence, total = self.search.evidence, int(self.counts.sum())
        sizes = np.maximum(np.bincount(problem.labels, problem.weights, problem.classes), 1)
        factors = (sizes.mean() / sizes).astype(np.float32) if self.models.balanced else None
        penalty = float(self.models.settings["penalty"])
        straight = Family(problem, self.models.geometry.scaling, None, penalty, None, factors)
        self._step(0)
        # Checks lie in both halves, but labels can be compared on one.
        plains = [self._on_half(straight, half) for half in range(2 if evidence.checked else 1)]
        self._step(1)
        plain = straight.scorer(straight.on_store(store, plains[0], half=None, count=total).model)
        if not self.models.has_signal:
            kept = replace(sampled.plain, scorer=plain)
            return (
                None if evidence.checked else (replace(sampled, ours=kept, plain=kept), [plain] * 2)
            )

        self._step(2)
        family, first = self._first_teacher(straight)
        compared, unseen = self._compared(), problem.placed(unseen)
        offsets = sampled.balance if self.models.balanced else sampled.posterior.bias

        def of_unseen(model: Scorer) -> Floats:
            return host(logits_beside(model, unseen))

        if self.models.trees:  # They may do more with a sample than a line does with all.
            if not len(compared.given):
                return None
            pair = of_unseen(family.scorer(first, offsets)), of_unseen(sampled.ours.scorer)
            if trails(compare_on_labels(self._scoring, *pair, compared, self.rng)):
                return None
        self._step(3)
        models = [first, self._on_half(family, 1)]
        self._step(4)
        # The penalty that ranks classes best leaves the logits too small, or too large.
        logits = self._of_sample([family.scorer(one) for one in models])
        some = some_rows(logits)
        likelihood = sampled.posterior.prior.noise.likelihood(some)
        stack = fit_stack(logits[None, :, some], likelihood, problem.weights[some], offsets=False)
        scale = max(float(stack.shares[0]), 0.05)
        logits *= scale
        held_out: Floats = logits + offsets[:, None]
        if checked := evidence.checked:  # More rows with the same errors may be worth less.
            hits = [
                checked.truth[
                    one[:, checked.rows].argmax(axis=0), np.arange(len(checked.rows))
                ].sum()
                for one in (sampled.ours.logits, held_out)
            ]
            if hits[0] > hits[1]:
                return None
        scores = Scores(
            of_truth=problem.placed(logits),
        )
        posterior = infer(scores, evidence.labels_alone)
        solution = family.on_store(store, (models[0] + models[1]) * 0.5, half=None, count=total)
        self.models.settings = {
            "penalty": penalty,
            "searched_rows": len(problem),
            "objective": solution.objective,
        }
        if checked or not len(compared.given):
            rivals = self._of_sample([straight.scorer(one) for one in (plains * 2)[:2]])
            rows, likelihood = problem.order, posterior.prior.noise.likelihood()
            compared = first_rows(problem, evidence, posterior, likelihood)
        else:
            held_out = of_unseen(family.scorer(first * scale, offsets))
            rows, rivals = self.survey.compared, of_unseen(straight.scorer(plains[0]))
        # Twice the rows leave half of that shrinkage.
        model = family.scorer(solution.model * ((1 + scale) / 2), offsets)
        kind = "noise-aware teacher" + " on a kernel lift" * (family.kernel is not None)
        learnt = Learnt(
            Blended(model, held_out, f"the {kind}, fitted to every row"),
            Blended(plain, rivals, f"the {logistic.NAME}, fitted to every row"),
            *(posterior, sampled.balance, rows, compared, posterior.proba),
            unaided=Fit(model, held_out) if checked else None,
        )
        return learnt, [family.scorer(one * scale) for one in models]

    @property
    def _scoring(self) -> str:
        return "balanced_accuracy" if self.models.balanced else "accuracy"

    def _compared(self) -> Labelled:
        rows, transition = self.survey.compared, self.search.learnt.labelled.transition
        given, cv_groups = self.labels.given[rows], self.survey.cv_groups(rows, self.groups)
        return Labelled(given, transition[:, given], transition, self.weights[rows], cv_groups)

    def _on_half(self, family: Family, half: int) -> LinearModel:
        start = family.on_sample(self.halves == half)
        return family.on_store(self.store, start, half=half, count=self.counts[half]).model

    def _first_teacher(self, plain: Family) -> tuple[Family, LinearModel]:
        """Use the kernel only if, on the sample, it beats a straight fit to all of the same half.

        A kernel's pass costs far more, and on the sample alone a straight model may lose merely
        for want of rows.
        """
        problem, transition = self.problem, self.search.learnt.labelled.transition
        table = self.search.learnt.posterior.prior.noise.table
        straight = Family(problem, plain.scaling, None, AWARE_PENALTY * plain.penalty, table)
        model, held = self._on_half(straight, 0), self.halves == 1
        if not held.any():
            return straight, model
        penalty = float(self.models.settings["lift_penalty"])
        curved = replace(straight, kernel=self.models.kernel, penalty=penalty)
        given, weights, groups = (
            one[held] for one in (problem.labels, problem.weights, problem.cv_groups)
        )
        verdict = compare_on_labels(
            "accuracy",
            curved.sample_logits(curved.on_sample(~held))[:, held],
            straight.sample_logits(model)[:, held],
            Labelled(given, transition[:, given], transition, weights, groups),
            self.rng,
        )
        return (
            (curved, self._on_half(curved, 0)) if verdict.outcome == "helped" else (straight, model)
        )

    def _of_sample(self, models: list[Scorer]) -> Floats:
        """Score each of the problem's rows by the model of the other half."""
        problem, halves = self.problem, self.survey.halves[self.survey.searched]
        features = problem.placed(problem.features)
        return host(held_out_logits(models, features, halves, problem.classes)[:, problem.order])

    def _audit(self, found: Findings, learnt: Learnt, teachers: list[Scorer] | None) -> CodedAudit:
        """Apply the sample's posterior to every row, and flag them by one threshold."""
        labels, classes, given = self.labels, self.problem.classes, self.labels.given
        model, kind = (
            Blend.of([(1, learnt.ours.scorer)], -learnt.balance),
            self.search.evidence.kind,
        )
        if isinstance(labels.observed, Ballots):
            audit = self._audit_votes(logits_of(model, self.store))
        else:
            transition = learnt.posterior.prior.noise.transition
            if teachers is None and self.search.evidence.overrules_labels:
                transition = shrunk_transition(found.audit.confusions(classes))
            table = NoiseModel.of(transition, given).table
            job = AuditRows(teachers or [model] * 2, found.model.scorer, table)
            audit = CodedAudit.joined(self.store.each(job))
            if labels.confidence is not None:
                weights = self.weights * self.usable
                audit = audit.reweighed(
                    label_weights(audit.p_wrong, labels.confidence, given, weights)
                )
            if not kind.is_judged:
                surprises = float(audit.p_wrong[self.usable].sum())
                audit = audit.tempered(kind.credence(surprises, self.usable.sum()))
        if teachers is None:  # The model has seen the sample, whose own audit is held out.
            audit = audit.replaced(self.survey.searched, found.audit)
        sizes = np.bincount(given[given != BLANK], minlength=classes)
        judged = self.usable & (sizes > FEWEST_ROWS_OF_CLASS)[given] & found.verdict.signal
        top = audit.top_classes, audit.top_probabilities
        audit = CodedAudit.of(given, audit.p_wrong, judged, *top, kind)
        return audit.settled(labels.trusted)

    def _audit_votes(self, logits: Floats) -> CodedAudit:
        """Learn the annotators afresh in each run of rows, so that few votes are held at once."""
        proba, kind = probabilities(logits), self.search.evidence.kind
        for rows in self.survey.runs(self.usable, len(self.survey.searched)):
            own = self.labels.take(rows).evidence(self.usable[rows], kind=kind, sample=NO_SAMPLE)
            evidence = replace(own.labels_alone, weights=self.weights[rows])
            proba[:, rows] = infer(Scores(of_truth=logits[:, rows]), evidence).proba
        return audit_rows(proba, self.labels.given, np.ones(len(self.usable), bool))
