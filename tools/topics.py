"""Finds the topics of `tools/evaluate` and `tools/bench`: each is a module with a `main`."""

import pkgutil
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType

import click


def chosen_topics(package: str, names: Sequence[str]) -> Iterator[ModuleType]:
    """Import each named topic, or all of them, and print its heading."""
    modules = pkgutil.iter_modules(import_module(package).__path__)
    known = [module.name for module in modules if not module.name.startswith("_")]
    for name in names:
        if name not in known:
            raise click.UsageError(f"no topic {name!r}; choose from {', '.join(known)}")
    for name in names or known:
        topic = import_module(f"{package}.{name}")
        click.echo(f"\n== {name}: {topic.__doc__.splitlines()[0]}")
        yield topic
