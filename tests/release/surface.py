"""List the public surface. After a deliberate addition, document it in the API reference and run

python -m tests.release.surface > tests/release/surface.txt
"""

import inspect
from collections.abc import Iterator
from dataclasses import fields, is_dataclass

import click
import numpy as np
from sklearn.base import BaseEstimator

import redistill
from redistill import deep, noise, theory
from redistill.cli import main
from redistill.review.app import create_app

MODULES = (redistill, noise, theory, deep, deep.losses, deep.networks, deep.published)


def lines() -> Iterator[str]:
    for module in MODULES:
        for name in module.__all__:
            yield from _described(f"{module.__name__}.{name}", getattr(module, name))
    yield from _results()
    yield from _commands()
    for rule in create_app(session=None).url_map.iter_rules():
        yield f"review page: {min(rule.methods - {'OPTIONS'})} {rule.rule}"


def _described(name, value) -> Iterator[str]:
    if inspect.ismodule(value):
        return
    if not inspect.isclass(value):
        yield name + (_arguments(value) if callable(value) else "")
        return
    is_made_by_callers = not issubclass(value, Exception | redistill.Run)
    yield name + (_arguments(value) if is_made_by_callers else "")
    if issubclass(value, deep.Method):  # Its other hooks take the trainer, which is private.
        members = ["loss"] if value is deep.Method else []
    else:
        members = _members(value)
    for member in members:
        yield from _described(f"{name}.{member}", getattr(value, member))


def _members(kind) -> list[str]:
    """Name our own methods and properties. scikit-learn writes the `set_…_request` ones."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("redistill")]
    names = {name for base in ours for name in vars(base) if not name.startswith(("_", "set_"))}
    return sorted(names - {field.name for field in (fields(kind) if is_dataclass(kind) else ())})


def _arguments(function) -> str:
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
    return str(inspect.Signature([one for one in bare if one.name != "self"]))


def _results() -> Iterator[str]:
    """List the attributes of what is fitted or returned."""
    y = np.arange(12) % 2
    X, both = y[:, None] + np.arange(12)[:, None] / 20, np.c_[y, 1 - y]
    classifier = redistill.Classifier().fit(X, y)
    many, hunches = np.arange(100) % 2, np.random.default_rng(0).uniform(0, 0.6, 100)
    results = {
        "Classifier": classifier,
        "Classifier, votes": redistill.Classifier(annotators=True).fit(X, both),
        "Regressor": redistill.Regressor().fit(X, y),
        "SelfDistilledLogistic": redistill.SelfDistilledLogistic().fit(X, y),
        "SelfDistilledRidge": redistill.SelfDistilledRidge().fit(X, y),
        "audit_": classifier.audit_,
        "audit_, several labels": redistill.Classifier().fit(X, both).audit_,
        "audit()": redistill.audit(many, np.c_[1 - abs(many - hunches), abs(many - hunches)]),
        "verdict_": classifier.verdict_,
    }
    for name, result in results.items():
        attributes = {one for one in vars(result) if one[0] != "_"} | {*_members(type(result))}
        if isinstance(result, BaseEstimator):
            attributes = {one for one in attributes if one.endswith("_")}
        yield f"{name}: {' '.join(sorted(attributes))}"


def _commands() -> Iterator[str]:
    context = click.Context(main)
    for name in main.list_commands(context):
        for option in main.get_command(context, name).params:
            words = [f"redistill {name}", *option.opts, *option.secondary_opts]
            if isinstance(option.type, click.Choice):
                words.append("|".join(option.type.choices))
            if isinstance(option.default, str | int | float) and option.default is not False:
                words.append(f"= {option.default}")
            yield " ".join(words + ["..."] * option.multiple)


if __name__ == "__main__":
    print(*lines(), sep="\n")
