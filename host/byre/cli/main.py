"""The `byre` command: finds a subcommand, and turns errors into one message."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from byre.errors import ByreError

# Command name, and the module of byre.cli that defines it.
SECTIONS = {
    "Run a site": {
        "demo": "demo",
        "run": "run",
        "alarms": "alarms",
        "herd": "herd",
        "cat": "cat",
        "settings": "settings",
        "notify": "notify",
        "password": "password",
        "service": "service",
    },
    "Nodes": {"flash": "flash", "nodes": "nodes", "doctor": "doctor", "gateway": "gateway"},
    "Data": {
        "replay": "replay",
        "import": "importing",
        "unimport": "importing",
        "export": "export",
        "backup": "backup",
        "restore": "backup",
        "disk": "disk",
    },
    "Animals": {
        "habits": "habits",
        "litters": "litters",
        "score": "outcomes",
        "refit": "outcomes",
        "boar": "boar",
        "label": "label",
        "train": "train",
        "classify": "classify",
        "bouts": "classify",
        "budget": "classify",
        "reanalyse": "reanalyse",
        "validate": "validate",
    },
    "Any series": {
        "monitor": "monitor",
        "fill": "fill",
        "forecast": "fill",
        "segment": "segment",
        "compress": "compress",
        "decompress": "compress",
    },
}
MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class Commands(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in MODULES else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, _load(name).get_short_help_str(66)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ByreError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            # The reader, such as `head`, has what it wanted.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise click.exceptions.Exit(0) from None
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


def _load(name: str) -> click.Command:
    module = import_module(f"byre.cli.{MODULES[name]}")
    return next(
        value
        for value in vars(module).values()
        if isinstance(value, click.Command) and value.name == name
    )


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="byre", prog_name="byre")
def main() -> None:
    """An open animal monitor: which sow farrows tonight, and whether the cat is home.

    Start with `byre demo`. State lives in $BYRE_HOME, by default your user data folder.
    """
