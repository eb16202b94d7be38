"""The forms of label. Each is one file, and one entry of `TASKS`."""

from collections.abc import Sequence

from redistill.data import Schema, SchemaOptions
from redistill.errors import InputError
from redistill.tasks.classes import Classes, ClassFit, ClassView
from redistill.tasks.label_sets import LabelSetFit, LabelSetView, SeveralLabels
from redistill.tasks.matched import MatchedClasses, MatchedFit
from redistill.tasks.numbers import NumberFit, Numbers, NumberView
from redistill.tasks.tag_fit import TagFit
from redistill.tasks.tag_view import TagView
from redistill.tasks.tags import Tags
from redistill.tasks.task import LabelCells, LabelFit, LabelView, Outcome, Task
from redistill.tasks.votes import VotedClasses, VoteFit, VoteView

__all__ = ["TASKS", "LabelCells", "LabelFit", "LabelView", "Outcome", "Task"]

# The first that claims a column of labels reads it.
TASKS: tuple[Task, ...] = (
    Task(Tags, TagFit, TagView),
    Task(VotedClasses, VoteFit, VoteView),
    Task(MatchedClasses, MatchedFit, ClassView),
    Task(SeveralLabels, LabelSetFit, LabelSetView),
    Task(Numbers, NumberFit, NumberView),
    Task(Classes, ClassFit, ClassView),
)


def check_options(options: SchemaOptions) -> None:
    """Refuse flags that cannot go together, before any file is read."""
    known = sorted({task.cells.option for task in TASKS})
    if options.task not in (None, *known):
        raise InputError(f"--task must be {' or '.join(known)}, not {options.task!r}.")
    for task in TASKS:
        task.cells.check(options)


def choose_task(options: SchemaOptions, column: str, cells: Sequence[str]) -> LabelCells:
    """Return the task that the flags ask for, or else that the label column's cells suggest."""
    claims = ((task.cells, task.cells.claim(options, column, cells)) for task in TASKS)
    return next(reader([], settings) for reader, settings in claims if settings is not None)


def cells_for(schema: Schema) -> LabelCells:
    return _task(schema).cells(schema.classes, schema.task_settings, schema.merges)


def fit_for(schema: Schema) -> LabelFit:
    return _task(schema).fit(cells_for(schema))


def view_for(schema: Schema) -> LabelView:
    return _task(schema).view(cells_for(schema))


def _task(schema: Schema) -> Task:
    for task in TASKS:
        if task.cells.name == schema.task:
            return task
    raise InputError(f"The run's task, {schema.task!r}, is not known. Upgrade redistill.")
