"""Putting many rows to a model side by side. Each reply is kept as it comes, and paid for once."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redistill.checks.replies import UNREADABLE, Reply, keep_reply, read_replies
from redistill.data import Dataset
from redistill.errors import InputError
from redistill.labelling.endpoint import Client, Endpoint, RequestFailedError
from redistill.labelling.prompts import TOKENS_OF_ANSWER, Messages, Prompt, in_words, likely_tokens
from redistill.progress import Observer
from redistill.review.contents import Contents
from redistill.tables.names import counted

FIRST_FAILURES, FAILURES_IN_A_ROW = 3, 20  # After which the server is taken to be down.


@dataclass(eq=False)
class Tally:
    """`replies` has those of the rows, whether they came now or were kept."""

    replies: dict[int, Reply] = field(default_factory=dict)
    new: list[Reply] = field(default_factory=list)
    failed: int = 0
    cause: str = ""

    @property
    def tokens(self) -> str:
        used = (sum(getattr(one, way) for one in self.new) for way in ("tokens_in", "tokens_out"))
        return "{:,} tokens in, {:,} out".format(*used)

    def __str__(self) -> str:
        faults = Counter(one.fault for one in self.replies.values() if one.fault)
        listed = ", ".join(f"{count:,} {fault}" for fault, count in faults.most_common())
        return (
            f"Labelled: {counted(len(self.replies) - faults.total(), 'row')}. "
            + f"Replies without a label: {listed}. " * bool(listed)
            + f"Paid for now: {counted(len(self.new), 'request')}, {self.tokens}."
        )


@dataclass(frozen=True, eq=False)
class Requests:
    """Those about some `rows` of a dataset, whose replies are kept in the file `log`."""

    dataset: Dataset
    contents: Contents
    rows: Sequence[int]
    prompt: Prompt
    endpoint: Endpoint
    log: Path

    def preview(self) -> str:
        """Say what would be sent, and send nothing."""
        kept, first, sizes = read_replies(self.log), None, {}
        for _, request, messages in self._each():
            first = first or messages
            if request not in kept:
                sizes[request] = likely_tokens(messages)
        tokens = sum(sizes.values())
        return (
            f"{in_words(first or [])}\n\nNothing was sent. It would take "
            f"{counted(len(sizes), 'request')} to {self.endpoint.address}: roughly {tokens:,} "
            f"tokens in, and {TOKENS_OF_ANSWER * len(sizes):,} out besides any reasoning."
        )

    def send(self, observer: Observer) -> Tally:
        client = Client(self.endpoint, self.prompt.response_format)
        kept, tally, requests = read_replies(self.log), Tally(), dict[int, str]()
        pending, sent, streak = set[Future[Reply]](), set[str](), 0
        self.log.parent.mkdir(parents=True, exist_ok=True)

        def collect(is_enough: Callable[[], bool]) -> None:
            nonlocal streak
            while not is_enough():
                for done in wait(pending, return_when=FIRST_COMPLETED).done:
                    pending.remove(done)
                    try:
                        reply, streak = done.result(), 0
                        kept[reply.request] = reply
                        tally.new.append(reply)
                    except RequestFailedError as error:
                        tally.cause, streak = str(error), streak + 1
                if streak >= (FAILURES_IN_A_ROW if tally.new else FIRST_FAILURES):
                    raise self.failure(f"{streak} requests in a row", tally.cause)
                done_rows = len(requests) - len(pending)
                observer.progress(f"Labelling: {tally.tokens}", done_rows, len(self.rows))

        with ThreadPoolExecutor(self.endpoint.workers) as pool:
            for row, request, messages in self._each():
                requests[row] = request
                if request not in kept and request not in sent:
                    sent.add(request)
                    pending.add(pool.submit(self._ask, client, row, request, messages))
                    collect(lambda: len(pending) < (self.endpoint.workers if tally.new else 1))
            collect(lambda: not pending)
        if tally.new and "response_format" not in client.extras:
            observer.note("The server takes no structured output, so free replies were read.")
        tally.replies = {row: kept[one] for row, one in requests.items() if one in kept}
        tally.failed = len(requests) - len(tally.replies)
        return tally

    def failure(self, what: str, cause: str) -> InputError:
        return InputError(
            f"{self.endpoint.address} gave no reply to {what}: {cause.rstrip('.')}. The replies so "
            "far are kept. Check the server, and give the same command again to go on."
        )

    def _each(self) -> Iterator[tuple[int, str, Messages]]:
        contents = self.contents
        for row in self.rows:
            cells = contents.texts(row) | contents.values(row)
            messages = self.prompt.messages(cells, list(contents.pictures(row).values()))
            shown = json.dumps([self.endpoint.model, messages]).encode()
            yield row, hashlib.sha256(shown).hexdigest()[:32], messages

    def _ask(self, client: Client, row: int, request: str, messages: Messages) -> Reply:
        answer, dataset = client.complete(messages), self.dataset
        said: dict[str, Any]
        try:
            usage = answer.get("usage") or {}
            said = self.prompt.read(answer["choices"][0]) | {
                "tokens_in": int(usage.get("prompt_tokens") or 0),
                "tokens_out": int(usage.get("completion_tokens") or 0),
            }
        except (AttributeError, LookupError, TypeError, ValueError):
            said = {"fault": UNREADABLE}
        names = request, self.endpoint.model, dataset.hashes[row], dataset.schema.label
        keep_reply(self.log, reply := Reply(*names, **said))
        return reply
