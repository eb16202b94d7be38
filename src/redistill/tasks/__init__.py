"""The forms of label. Each is one file, and one entry of `TASKS`."""

from collections.abc import Sequence

from redistill.data import Schema, SchemaOptions
from redistill.errors import InputError
from redistill.tasks.classes import Classes
from redistill.tasks.label_sets import SeveralLabels
from redistill.tasks.numbers import Numbers
from redistill.tasks.task import Outcome, Task
from redistill.tasks.votes import VotedClasses

__all__ = ["TASKS", "Outcome", "Task", "check_options", "choose_task", "task_of"]

# The first that claims a column of labels reads it.
TASKS: tuple[type[Task], ...] = (VotedClasses, SeveralLabels, Numbers, Classes)


def check_options(options: SchemaOptions) -> None:
    """Refuse flags that cannot go together, before any file is read."""
    known = sorted({task.option for task in TASKS})
    if options.task not in (None, *known):
        raise InputError(f"--task must be {' or '.join(known)}, not {options.task!r}.")
    for task in TASKS:
        task.check(options)


def choose_task(options: SchemaOptions, column: str, cells: Sequence[str]) -> Task:
    """Return the task that the flags ask for, or else that the label column's cells suggest."""
    claims = ((task, task.claim(options, column, cells)) for task in TASKS)
    return next(task([], settings) for task, settings in claims if settings is not None)


def task_of(schema: Schema) -> Task:
    """Return the task that a fit chose."""
    for task in TASKS:
        if task.name == schema.task:
            return task(schema.classes, schema.task_settings, schema.merges)
    raise InputError(f"The run's task, {schema.task!r}, is not known. Upgrade redistill.")
