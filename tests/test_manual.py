"""Every command, option, call and setting that the docs show, found by reading the docs."""

import re
import shlex
from itertools import pairwise, takewhile
from pathlib import Path
from urllib.parse import urlsplit

import click
import msgspec
import pytest
from starlette.testclient import TestClient

from byre.cli.main import main
from byre.kinds import KINDS
from byre.settings.file import load_settings
from byre.settings.keys import FILES, change_settings, flatten
from byre.settings.sections import Settings
from byre.web.app import create_app

ROOT = Path(__file__).parent.parent
DOCS = {path.name: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
DEFAULTS = flatten(Settings())
SECTIONS = {key.partition(".")[0] for key in DEFAULTS if "." in key}
# Words that stand for a value of the reader's own.
PLACEHOLDER = re.compile(r"[A-Z][A-Z_.=,]*[A-Z.]|[A-Z]|.*(…|\.\.\.)")
BEFORE = re.compile(r"\||&&|sudo|\S+@\S+|[A-Z_]+=\S*")  # what a program's name may follow
SETTINGS_TABLE = re.compile(r"^\| (?:Key|Setting) \| Default .*\n.*\n((?:\|.*\n)+)", re.MULTILINE)


def spans():
    for doc, text in DOCS.items():
        for span in re.findall(r"`([^`]+)`", FENCE.sub("", text)):
            yield doc, " ".join(span.split()).replace("\\|", "|")


def shell_lines():
    for doc, text in DOCS.items():
        for language, block in FENCE.findall(text):
            for line in block.replace("\\\n", " ").splitlines():
                if language == "sh" or line.startswith("$ "):
                    yield doc, line.removeprefix("$ ")


def uses_of(program, texts, **options):
    """The words that follow the program's name, up to a pipe or the like."""
    for doc, text in texts:
        words = shlex.split(text, **options) if program in text else []
        for at, word in enumerate(words):
            if word in (program, f"tools/{program}") and (
                not at or BEFORE.fullmatch(words[at - 1])
            ):
                given = takewhile(lambda word: word not in ("|", "&&", ">", "<"), words[at + 1 :])
                yield doc, [word.strip("[]") for word in given]


def each_passes(check, found, at_least):
    failures, found = [], list(found)
    for doc, shown in found:
        try:
            check(shown)
        except Exception as error:
            failures.append(f"{doc}: {shown}: {error}")
    assert not failures, "\n".join(failures)
    assert len(found) >= at_least


def parse(words, *, whole):
    """Parse as click would, but open no file. A command named in passing may lack its values."""
    command, context = main, click.Context(main, **main.context_settings)
    while True:
        flags = {name for each in command.get_params(context) for name in each.opts}
        takes_value = {
            name
            for each in command.params
            if isinstance(each, click.Option) and not each.is_flag
            for name in each.opts
        }
        if not whole:
            words = with_values(words, takes_value, flags)
        values, rest, _ = command.make_parser(context).parse_args(list(words))
        for parameter in command.params:
            check_value(parameter, values.get(parameter.name), context, whole)
        if not isinstance(command, click.Group) or not rest or PLACEHOLDER.fullmatch(rest[0]):
            assert not rest or not whole, f"nothing takes {rest}"
            return
        _, command, words = command.resolve_command(context, rest)
        context = click.Context(command, context, **command.context_settings)


def with_values(words, takes_value, flags):
    filled = []
    for word, following in zip(words, [*words[1:], None], strict=False):
        lacks_value = word in takes_value and (following is None or following in flags)
        filled += [word, "VALUE"] if lacks_value else [word]
    return filled


def check_value(parameter, given, context, whole):
    listed = given if isinstance(given, list | tuple) else [given]
    texts = [each for each in listed if isinstance(each, str)]
    assert texts or not (whole and parameter.required), f"{parameter.name} is missing"
    if not isinstance(parameter.type, click.Path | click.File):
        for choice in (choice for text in texts for choice in text.split("|")):
            if not PLACEHOLDER.fullmatch(choice):
                parameter.type.convert(choice, parameter, context)


def commands(command=main):
    yield command
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(context, name))


def test_commands_in_examples_parse_whole():
    found = uses_of("byre", shell_lines(), comments=True)
    each_passes(lambda words: parse(words, whole=True), found, 40)


def test_commands_named_in_passing_exist_with_their_options():
    each_passes(lambda words: parse(words, whole=False), uses_of("byre", spans()), 100)


def test_commands_that_pages_and_errors_advise_exist():
    advice = [
        (path.name, " ".join(found.split()))
        for pattern in ("*.py", "*.html")
        for path in (ROOT / "host").rglob(pattern)
        for found in re.findall(r"(?:`|<code>)(byre [^`<{\"]+)(?:`|</code>)", path.read_text())
    ]
    each_passes(lambda words: parse(words, whole=False), uses_of("byre", advice), 40)


def test_options_named_alone_exist():
    known = {
        name
        for command in commands()
        for each in command.params
        for name in (*each.opts, *each.secondary_opts)
    }
    tools = "".join(path.read_text() for path in (ROOT / "tools").rglob("*.py"))
    known |= {"--help", *re.findall(r'"(--[\w-]+)"', tools)}

    def check(span):
        assert set(re.findall(r"(?<!\S)--[\w-]+", span)) <= known

    each_passes(check, ((doc, span) for doc, span in spans() if span.startswith("--")), 50)


def test_settings_in_examples_are_saved(byre, tmp_path, monkeypatch):
    def check(words):
        changes = [word for word in words if "=" in word and not word.startswith("KEY=")]
        for key, _, value in (change.partition("=") for change in changes):
            if key in FILES:
                Path(value).touch()
        byre("settings", *changes)

    monkeypatch.chdir(tmp_path)
    found = [*uses_of("byre", shell_lines(), comments=True), *uses_of("byre", spans())]
    found = [(doc, words) for doc, words in found if words[:1] == ["settings"]]
    found += [(doc, [span]) for doc, span in spans() if span.partition("=")[0] in DEFAULTS]
    each_passes(check, found, 15)


def test_settings_that_are_named_exist():
    def check(key):
        assert key in DEFAULTS or any(each.startswith(key.rstrip("*")) for each in DEFAULTS)

    dotted = re.compile(
        rf"({'|'.join(SECTIONS)})\.(?!py\b|csv\b|md\b|json\b|xlsx\b)[a-z_*]+(?![\w.(])"
    )
    each_passes(check, ((doc, m[0]) for doc, span in spans() if (m := dotted.match(span))), 20)


def setting_rows():
    for doc, text in DOCS.items():
        for table in SETTINGS_TABLE.findall(text):
            for row in table.splitlines():
                names, default, meaning = (cell.strip() for cell in row.split("|")[1:4])
                for name in re.findall(r"`([\w.]+)`", names):
                    yield doc, (name, default, meaning)


def test_tables_of_settings_give_the_true_defaults_and_values_that_are_taken(home):
    def check(row):
        name, default, meaning = row
        keys = [key for key in DEFAULTS if key == name] or [
            key for key in DEFAULTS if key.endswith(f".{name}")
        ]
        (key,) = keys
        typed = {"none": "", "on": "true", "off": "false"}.get(default, default.replace("`", ""))
        change_settings(home, {key: typed})
        assert flatten(load_settings(home))[key] == DEFAULTS[key]
        assert typed or not DEFAULTS[key]
        for value in re.findall(r"[Aa]dd `(\w+)`", meaning):
            change_settings(home, {key: value})

    each_passes(check, setting_rows(), 10)


def test_settings_files_that_are_shown_load():
    found = [
        (doc, block)
        for doc, text in DOCS.items()
        for kind, block in FENCE.findall(text)
        if kind == "toml"
    ]
    each_passes(lambda block: msgspec.toml.decode(block, type=Settings), found, 1)


def test_curl_examples_call_routes_that_take_their_fields(db):
    client = TestClient(create_app(db), "http://127.0.0.1", client=("127.0.0.1", 1))

    def check(words):
        (url,) = (urlsplit(word) for word in words if word.startswith("http"))
        data = "&".join(value for option, value in pairwise(words) if option in ("-d", "--json"))
        kind = "application/json" if data.startswith("{") else "application/x-www-form-urlencoded"
        method, headers = "POST" if data or "-F" in words else "GET", {"content-type": kind}
        answer = client.request(method, f"{url.path}?{url.query}", content=data, headers=headers)
        # This site is empty, so a sow or an alarm may be unknown; the call and its fields may not.
        assert answer.status_code in (200, 400) and not re.search("field|JSON|must be", answer.text)

    each_passes(check, uses_of("curl", shell_lines(), comments=True), 4)


def test_tools_that_are_named_exist():
    folders = {"bench": "benchmarks", "evaluate": "evaluation"}

    def check(text):
        path, *words = text.split("#")[0].split()
        assert (ROOT / path).exists()
        folder = folders.get(path.removeprefix("tools/"))
        if folder and words and words[0].isidentifier() and words[0].islower():
            assert (ROOT / "tools" / folder / f"{words[0]}.py").exists()

    found = [*spans(), *shell_lines()]
    each_passes(check, ((doc, text) for doc, text in found if text.startswith("tools/")), 20)


def test_every_kind_of_alarm_is_in_the_manual():
    assert [kind for kind in KINDS if f"`{kind}`" not in DOCS["alarms.md"]] == []


@pytest.mark.parametrize(
    "line", ["notify ad me", "run --bel", "alarms snooze 1 --hours soon", "restore", "disk now"]
)
def test_a_wrong_command_would_be_found(line):
    with pytest.raises((AssertionError, click.UsageError)):
        parse(line.split(), whole=True)
