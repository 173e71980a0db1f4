"""A command line in which no value is dropped, and a repeatable number can be given as a list."""

from typing import Any

import typer
from typer.core import TyperCommand

from dragsim.cli import parsing
from dragsim.cli.messages import tell

# They change no result, so a later one may override an earlier one, as in a script's defaults.
_OVERRIDABLE = ("--format", "--out", "--figure", "--workers")
GIVEN = "dragsim.given"  # the key, in the context's meta, of the options on the line


class Command(TyperCommand):
    """Looks over the arguments before Typer does, which keeps only an option's last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Spell lists out as repeated options, and refuse a second value where one is taken."""
        options = {
            name: parameter
            for parameter in self.params
            for name in parameter.opts
            if name.startswith("--") and not getattr(parameter, "is_flag", False)
        }
        given: dict[str, str] = {}
        spelled_out = []
        words = iter(args)
        for word in words:
            name, equals, attached = word.partition("=")
            value = (attached if equals else next(words, None)) if name in options else None
            if value is None:
                spelled_out += [word, *words] if word == "--" else [word]
                continue
            option = options[name]
            if not option.multiple and given.get(name, value) != value:
                _second_value(ctx, name, given[name], value)
            given[name] = value
            takes_list = option.multiple and option.metavar in ("NUMBER", "COUNT")
            for one in parsing.list_items(value) if takes_list else [value]:
                spelled_out += [name, one]
        ctx.meta[GIVEN] = set(given)
        return super().parse_args(ctx, spelled_out)


def _second_value(context: Any, name: str, first: str, second: str) -> None:
    if name in _OVERRIDABLE:
        tell(f"Warning: {name} {second} replaces {name} {first}.")
        return
    raise typer.BadParameter(
        f"it takes one value, and got both {first} and {second}.\nRun the command once for each.",
        ctx=context,
        param_hint=f"'{name}'",
    )
