"""A review under way: its questions, lists and answers."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from threading import RLock
from typing import Any

import numpy as np

from redistill.checks.asking import OVERLAP_EVERY, Asker, for_a_second_opinion, to_settle
from redistill.checks.decisions import (
    DISPUTE,
    DOUBTFUL,
    OVERLAP,
    PICKED,
    SAMPLE,
    SUSPECT,
    Decision,
    now,
)
from redistill.checks.leases import OF_WINDOW
from redistill.checks.ledger import Entry
from redistill.errors import InputError
from redistill.evidence.kinds import JUDGED
from redistill.figures.questions import RANDOM
from redistill.progress import Observer, Progress, silent
from redistill.review.cards import Cards, answer_of, usual_targets
from redistill.review.exports import Exports
from redistill.review.filters import Filters, facets, having
from redistill.review.journal import Answer, Journal
from redistill.review.learning import EVERY, Learner, can_learn
from redistill.review.opinions import UNSURE, Opinions
from redistill.review.refitting import Publish, Refitter
from redistill.review.tally import gains, round_done, tally
from redistill.runs.codebook import described
from redistill.runs.disputes import in_words
from redistill.runs.history import scores_without_checks
from redistill.runs.lines import find_lines
from redistill.runs.manifest import SUMMARY, read_json
from redistill.runs.preparing import prepare
from redistill.runs.reopening import Reopened
from redistill.tables.names import counted

TEACH, FIX = "teach", "fix"
RECENT_ROWS, PAGE_ROWS, MOST_SELECTED = 8, 60, 5000
EVERY_ROW = Filters()


class OvertakenError(InputError):
    """Another window answered a row after this one showed it."""


@dataclass(frozen=True)
class Who:
    """The window that a request comes from, and the reviewer at it. Either may be unknown."""

    window: str = ""
    reviewer: str = ""


ANYONE = Who()


class Session:
    """Its methods may be called from several threads."""

    def __init__(
        self,
        run: Reopened,
        publish: Publish,
        progress: Progress = silent,
        *,
        reviewer: str = "",
        learns: bool = False,
    ) -> None:
        """If it `learns`, its opinions follow the answers between refits."""
        self.reviewer = reviewer  # Of any window that names none.
        self._run, self._dataset = run, run.finder.dataset
        encoded = run.dataset if self._dataset.origin.streamed else self._dataset
        prepared = prepare(encoded, run.options, Observer(progress))
        self.folder, self.cards, self.exports = run.folder, Cards(run, prepared), Exports(run)
        self._codebook = described(self._dataset.schema, run.manifest["options"]) or []
        self._journal, self._lock = Journal(run), RLock()
        self._refitter = Refitter(run, prepared, publish)
        self._asker = Asker(run.dataset, self._journal.ledger, run.options.seed)
        self._asked = np.searchsorted(self._dataset.positions, run.dataset.positions)
        self._chances: dict[tuple[int, str], float] = {}  # Of each question that was shown.
        summary = None
        with suppress(OSError, ValueError, KeyError, TypeError):  # A view, which may be deleted.
            stored = read_json(run.folder / SUMMARY)
            gains(Counter(), stored, scores_without_checks(run.folder, stored))
            summary = stored
        self._learner = Learner(run, prepared) if learns and can_learn(run) else None
        self._usual = usual_targets(self._dataset.labels)
        self._adopt(Opinions(run, run.lines), summary, run.fitted_answers())

    def next_card(
        self, mode: str = TEACH, filters: Filters = EVERY_ROW, who: Who = ANYONE
    ) -> dict[str, Any] | None:
        """Return the next question, or None once there is none.

        Within filters no row is drawn at random, as it would not stand for all of them. A row that
        another window or a queue holds is asked only when no other is left.
        """
        leases, holder = self._journal.ledger.leases, f"window {who.window}"
        with self._lock, leases.lock():
            held = leases.held(but=holder)
            if mode == TEACH and filters == EVERY_ROW:
                card = (
                    self._asked_again(who, held)
                    or self._next_drawn(held)
                    or self._next_drawn(set())
                )
            else:
                show, sort, reason = (
                    ("suspect", "", SUSPECT) if mode == FIX else ("open", UNSURE, DOUBTFUL)
                )
                rows = self._select(replace(filters, show=show, sort=sort))[: len(held) + 1]
                rows = rows[
                    np.argsort(np.isin(self._dataset.positions[rows], [*held]), kind="stable")
                ]
                card = self._card(int(rows[0]), reason) if len(rows) else None
            if card and who.window:
                leases.take(holder, [self._position(card["row"])], OF_WINDOW)
            return card

    def card(self, name: str) -> dict[str, Any]:
        """Return a row that a person opens."""
        with self._lock:
            return self._opened(self._position(name))

    def similar(self, name: str) -> list[dict[str, Any]]:
        with self._lock:
            checked = self._journal.ledger.labels()
        return self.cards.similar(self.cards.row(name), checked)

    def decide(
        self,
        name: str,
        action: str,
        label: str,
        reason: str,
        seen: str | None = None,
        reviewer: str = "",
    ) -> dict[str, Any]:
        """Return the `step` and what was `saved`, once it is on the disk. Both may be None."""
        with self._lock:
            position = self._position(name)
            answer = Answer(
                action, label, reason, seen, self._chances.get((position, reason)), reviewer
            )
            saved = self._journal.save({position: answer})
            if saved.overtaken:
                raise OvertakenError(
                    "Another window has answered this row. Answer again to replace that, or press "
                    "Esc to leave it."
                )
            standing = self._journal.ledger.decided[position]
            return {"step": saved.step, "saved": saved.step and answer_of(standing)}

    def decide_many(self, answers: Mapping[str, Answer]) -> dict[str, Any]:
        with self._lock:
            saved = self._journal.save({self._position(n): one for n, one in answers.items()})
        left = counted(len(saved.overtaken), "row")
        notice = f"Left as another window answered them: {left}." * bool(saved.overtaken)
        return {"step": saved.step, "answered": len(saved.positions), "notice": notice}

    def undo(self, step: str) -> dict[str, Any]:
        """Take back a step. Return its first row as it now stands."""
        with self._lock:
            first, *rest = self._journal.undo(step)
            card = self._card(self._row(first.position), first.decision.reason)
            if card["earlier"]:
                card = self._opened(first.position)
            return {"card": card, "taken": answer_of(first.decision), "rows": 1 + len(rest)}

    def redo(self, step: str) -> dict[str, Any]:
        with self._lock:
            saved = self._journal.redo(step)
            card = self._opened(saved.positions[0])
            return {"card": card, "step": saved.step, "rows": len(saved.positions)}

    def page(self, filters: Filters, offset: int = 0) -> dict[str, Any]:
        with self._lock:
            rows = self._select(filters)
            page = _page(len(rows), offset)
            shown = rows[page["offset"] :][:PAGE_ROWS].tolist()
            lines = self.cards.lines(shown, self._opinions, self._journal.ledger)
            return page | {"rows": lines, "mostSelected": MOST_SELECTED}

    def selection(self, filters: Filters) -> list[dict[str, Any]]:
        """Return as many of the list's rows as can be answered at once, without their contents."""
        with self._lock:
            rows, ledger = self._select(filters)[:MOST_SELECTED].tolist(), self._journal.ledger
            return [self.cards.standing(row, self._opinions, ledger) for row in rows]

    def history(self, offset: int = 0) -> dict[str, Any]:
        """Return a page of every answer, newest first."""
        with self._lock:
            history = self._journal.ledger.history
            page = _page(len(history), offset)
            entries = history[::-1][page["offset"] :][:PAGE_ROWS]
            sizes = Counter(entry.decision.time for entry in history if not entry.is_imported)
            lines = zip(self._lines(entries), entries, strict=True)
            return page | {"rows": [x | {"together": sizes[e.decision.time]} for x, e in lines]}

    def facets(self) -> dict[str, list[Any]]:
        with self._lock:
            return facets(self._opinions, self._journal.ledger)

    def overview(self, reviewer: str = "") -> dict[str, Any]:
        with self._lock:
            ledger, verdict = self._journal.ledger, (self._summary or {}).get("verdict") or {}
            self._learn()
            counts = tally(ledger, len(self._dataset))
            suspects = int(np.count_nonzero(having("suspect", self._opinions, ledger)))
            unfitted = len({at for at, _ in ledger.answers().items() ^ self._fitted.items()})
            fitted = sum(label is not None for label in self._fitted.values())
            standing = filter(ledger.stands, reversed(ledger.history))
            return {
                "title": (self._summary or {}).get("title") or self.folder.name,
                "classes": self._journal.classes,
                "codebook": self._codebook,
                "form": ledger.cells.form,
                "separator": None,
                **ledger.cells.settings,
                "tally": counts | {"suspects": suspects},
                "unfitted": unfitted,
                "roundDone": round_done(counts, fitted, unfitted),
                "recent": self._lines(list(islice(standing, RECENT_ROWS))),
                "lastStep": self._journal.last_step(reviewer),
                "reviewer": reviewer,
                "revision": self._journal.size,
                "fits": self._fitted_at,
                "learnt": self._learnt,
                "usual": self._usual,
                "areVotes": ledger.cells.are_votes,
                "gains": gains(counts, self._summary, self._unaided),
                "refit": self._refitter.status,
                "exportable": self._dataset.origin.path is not None,
                "exported": self.exports.latest(ledger),
                "warnings": [
                    *[verdict.get("finding")] * (not verdict.get("signal", True)),
                    *self._run.warnings,
                    *ledger.warnings(),
                ],
            }

    def refit(self) -> None:
        """Start a refit with the decisions so far. Reviewing goes on meanwhile."""
        ledger = self._run.ledger()

        def adopt(summary: dict[str, Any]) -> None:
            lines = find_lines(self.folder, self._dataset, is_changed=False)
            self._adopt(Opinions(self._run, lines), summary, ledger.answers())

        with self._lock:
            self._refitter.start(ledger, adopt)

    def export(self) -> str:
        return self.exports.write(self._run.ledger())

    def _adopt(
        self, opinions: Opinions, summary: dict[str, Any] | None, fitted: dict[int, str | None]
    ) -> None:
        beliefs = opinions.beliefs(self._asked)
        opinions.order(UNSURE)  # So that the first narrowed question does not wait for it.
        unaided = scores_without_checks(self.folder, summary) if summary else None
        with self._lock:
            self._opinions, self._beliefs, self._summary = opinions, beliefs, summary
            self._fitted, self._fitted_at, self._unaided = fitted, now(), unaided
            self._of_fit, self._heard, self._learnt = opinions, fitted, 0

    def _learn(self) -> None:
        """Start on any few answers that the opinions have not heard, unless other work is on."""
        answers, of_fit, fitted = self._journal.ledger.answers(), self._of_fit, self._fitted
        news = {at for at, _ in answers.items() ^ self._heard.items()}
        if not self._learner or len(news) < EVERY or "stage" in self._refitter.status:
            return

        def adopt(opinions: Opinions) -> None:
            beliefs = opinions.beliefs(self._asked)
            with self._lock:
                if self._of_fit is of_fit:
                    self._opinions, self._beliefs = opinions, beliefs
                    self._learnt = len(answers.items() - fitted.items())

        is_judged = ((self._summary or {}).get("label_kind") or {}).get("name") == JUDGED
        if self._learner.start(of_fit, is_judged, adopt):
            self._heard = answers

    def _asked_again(self, who: Who, held: set[int]) -> dict[str, Any] | None:
        """Return a row to settle or, now and then, one for a second opinion."""
        ledger = self._journal.ledger
        if disputed := [at for at in to_settle(ledger) if at not in held]:
            card = self._card(self._row(disputed[0]), DISPUTE)
            return card | {"answers": in_words(ledger.decisions(disputed[0]))}
        own = sum(entry.decision.reviewer == who.reviewer for entry in ledger.history)
        is_due = own % OVERLAP_EVERY == OVERLAP_EVERY - 1
        shared = (
            [at for at in for_a_second_opinion(ledger, who.reviewer) if at not in held]
            if is_due
            else []
        )
        return self._card(self._row(shared[0]), OVERLAP) | {"earlier": None} if shared else None

    def _next_drawn(self, held: set[int]) -> dict[str, Any] | None:
        journal = self._journal
        if len(journal.ledger.decided) == len(self._dataset):
            return None
        while questions := self._asker.ask(self._beliefs, journal.ledger, 1, held):
            row = int(self._asked[questions[0].row])
            position = int(self._dataset.positions[row])
            chance = self._chances[position, questions[0].reason] = questions[0].chance
            if position not in journal.ledger.decided or journal.ledger.is_chosen(position):
                return self._card(row, questions[0].reason)
            key = self._run.finder.key(position)
            journal.write([Decision(SAMPLE, key, None, RANDOM, chance=chance)])
        return None

    def _select(self, filters: Filters) -> Any:
        return filters.select(self._opinions, self.cards.sheet, self._journal.ledger)

    def _card(self, row: int, reason: str) -> dict[str, Any]:
        return self.cards.card(row, reason, self._opinions, self._journal.ledger)

    def _opened(self, position: int) -> dict[str, Any]:
        """A row that was drawn at random stays so, and keeps its odds hidden."""
        ledger = self._journal.ledger
        is_random = position in ledger.decided and ledger.decided[position].reason == RANDOM
        return self._card(self._row(position), RANDOM if is_random else PICKED)

    def _lines(self, entries: list[Entry]) -> list[dict[str, Any]]:
        ledger = self._journal.ledger
        glimpses = self.cards.glimpses([self._row(entry.position) for entry in entries])
        return [
            {
                **glimpse,
                **answer_of(entry.decision),
                "time": entry.decision.time,
                "reviewer": entry.decision.reviewer,
                "reason": "imported" if entry.is_imported else entry.decision.reason,
                "fate": "undone"
                if entry.is_undone
                else "stands"
                if ledger.stands(entry)
                else "replaced",
            }
            for glimpse, entry in zip(glimpses, entries, strict=True)
        ]

    def _position(self, name: str) -> int:
        return int(self._dataset.positions[self.cards.row(name)])

    def _row(self, position: int) -> int:
        return int(np.searchsorted(self._dataset.positions, position))


def _page(total: int, offset: int) -> dict[str, Any]:
    """Answers can empty the last page of a filtered list, and then the one before is shown."""
    last = max(total - 1, 0) // PAGE_ROWS * PAGE_ROWS
    return {"offset": min(max(offset, 0), last), "size": PAGE_ROWS, "total": total}
