"""The `redistill` command, which turns every expected failure into one message."""

import errno
import os
from importlib import import_module
from typing import Any

import click

from redistill.cli.text import printable
from redistill.errors import InputError

# Each is in the module of its name.
COMMANDS = (
    "demo",
    "label",
    "fit",
    "ask",
    "review",
    "withdraw",
    "export",
    "audit",
    "compare",
    "predict",
    "serve",
    "bundle",
    "train",
    "corrupt",
)
INTERRUPTED = 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"redistill.cli.{cmd_name}"), cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            _refuse_repeats(ctx, command, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted. Embeddings made so far are kept for the next run.", err=True)
            ctx.exit(INTERRUPTED)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("REDISTILL_TRACEBACK"):
                raise
            raise click.ClickException(printable(explain(error))) from error


def _refuse_repeats(ctx: click.Context, command: click.Command, words: list[str]) -> None:
    """Click would keep only the last of a flag's values."""
    for option in command.params:
        takes_one = isinstance(option, click.Option) and not (option.multiple or option.is_flag)
        if takes_one and sum(word.partition("=")[0] in option.opts for word in words) > 1:
            raise click.UsageError(f"{option.opts[0]} takes one value. Give it once.", ctx)


def explain(error: Exception) -> str:
    """Say what went wrong and what to do about it."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Try fewer rows or columns, or a machine with more memory."
    if isinstance(error, OSError):
        path = error.filename2 or error.filename
        cause = f"{path}: {error.strerror}" if path else error.strerror or str(error)
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        return f"{cause}. Free some space and run again." if full else cause
    return (
        f"This is a fault in redistill: {type(error).__name__}: {error}\n"
        "Run again with REDISTILL_TRACEBACK=1 to see where."
    )


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="redistill")
def main() -> None:
    """From noisy labels to a better model, the rows to check, and evidence of whether it helped.

    Start with `redistill demo`, then `redistill fit` on your own table or folder of pictures.
    """
