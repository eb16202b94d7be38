"""The manual's page of commands, written from their own help."""

import inspect
import re

import click

from redistill.cli import main

_RANGE = re.compile(r"(; )?[\d<=]*x[<>]=?\d+(; )?")
OPENING = """\
# Commands

<!-- Written by: python -m tests.release.commands_page > docs/reference/commands.md -->

Notes and progress go to standard error, and results to standard output. Bad input ends with status
1, a bad flag with 2, a failed gate with 3, and Ctrl-C with 130. `REDISTILL_TRACEBACK=1` shows where
an error arose.
"""


def page():
    """A flag is described where it first stands."""
    context, described, parts = click.Context(main), set(), [OPENING]
    for name in main.list_commands(context):
        command = main.get_command(context, name)
        own = click.Context(command, info_name=name)
        arguments = " ".join(command.collect_usage_pieces(own)[1:])
        usage = f"redistill {name} {arguments}".strip()
        text = re.sub(
            r"\x08\n(.+?)(?=\n\n|\Z)",
            r"```text\n\1\n```",
            inspect.cleandoc(command.help),
            flags=re.S,
        )
        options = [one for one in command.params if isinstance(one, click.Option)]
        flags = [
            (flag, _RANGE.sub("", said))
            for flag, said in (one.get_help_record(own) for one in options)
        ]
        flags = [(flag, " ".join(said.replace("[]", "").split())) for flag, said in flags]
        new = [f"- `{flag}`: {said}" for flag, said in flags if (flag, said) not in described]
        again = [f"`{flag.split()[0]}`" for flag, said in flags if (flag, said) in described]
        new += [f"- As above: {', '.join(again)}."] * bool(again)
        parts.append(f"## {name}\n\n`{usage}`. {text}\n\n" + "".join(f"{one}\n" for one in new))
        described.update(flags)
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
