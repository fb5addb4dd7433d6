"""The files of known programs: where the table is, and what the lines above it say."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Format:
    """Patterns are searched in the first rows, with a tab between cells."""

    name: str
    mark: str  # its named groups are facts
    header: str = ""  # ends in the row of names, at the first of them
    units: str = ""  # ends in the row of units
    data: str = ""  # ends in the first row of values
    columns: dict[str, str] = field(default_factory=dict)  # byre's name, and the header
    facts: dict[str, str] = field(default_factory=dict)


def _gcdc(model: str, **facts: str) -> Format:
    start = r".*^;Start_time\t(?P<date>\S+)\t(?P<time>\S+)"
    return Format("GCDC", rf"^;Title{model}{start}", r"^;(Headers\t|(?=Time\t))", facts=facts)


# The first that fits counts. Facts: zone, date, time, order (of dates), rate, unit, counts
# (to 1 g), missing (words for no value) and refusal.
FORMATS = (
    Format("byre", r"\Aanimal\ttime\t(x\ty\tz\tunit\ttime_uncertain$|active\tminutes$|samples\t)"),
    Format("byre", r"\Asow\troom\tpen\tbatch\tserved\tdue\tmoved_in\t|\Aflap\t(time|pattern)\t"),
    Format("HOBOware", r"^#\tDate", r"^(?=#\tDate)", columns={"ignore": "#"}),
    Format(
        "ActiGraph",
        r"ActiGraph.*Epoch Period \S+ (?!00:00:00)",
        facts={"refusal": "holds counts by epoch; export the raw data from ActiLife"},
    ),
    Format(
        "ActiGraph",
        r"ActiGraph.*?date format (?P<order>[dMy])\S*.*? at (?P<rate>\d+) Hz"
        r".*Start Time (?P<time>[\d:]+).*Start Date (?P<date>[\d/.-]+)",
        facts={"unit": "g"},
    ),
    Format(
        "MSR", r"^\*?UNIT\t*$.*^\*?DATA\t*$", r"^(?=TIME\t)", r"^\*?UNIT\t*\n", r"^\*?DATA\t*\n"
    ),
    _gcdc(r"(?=.*^;Accel\t\d+\t(?P<counts>\d+)\t)"),
    _gcdc(r"(?=.*Units\tmG)", unit="mg"),
    _gcdc(r"(?=[^\n]*X2-2.*^;Gain\thigh)", counts="13108"),
    _gcdc(r"(?=[^\n]*X2-2)", counts="6554"),
    _gcdc(r"(?=[^\n]*X16-1c)", counts="1024"),
    _gcdc(r"(?=[^\n]*X16)", counts="2048"),
    _gcdc(""),
    Format(
        "GENEActiv",
        r"^Device Type\tGENEActiv",
        data=r"^(?=\d+[-/.]\d+[-/.]\d+ \S+\t)",
        columns={"time": "1", "x": "2", "y": "3", "z": "4"},
        facts={"unit": "g"},
    ),
    Format(
        "Movebank",
        r"\b(individual|tag).?local.?identifier\b",
        columns={"animal": "individual-local-identifier"}
        | {f"acc {axis}": f"acceleration-raw-{axis}" for axis in "xyz"},
        facts={"zone": "UTC"},
    ),
    Format(
        "Home Assistant",
        r"^(?=[^\n]*\bentity.?id\b)(?=[^\n]*\blast.?changed\b)",
        columns={"animal": "entity_id", "time": "last_changed"},
        facts={"missing": "unavailable unknown"},
    ),
    Format("", ""),
)


def find_format(text: str) -> tuple[Format, dict[str, str]]:
    searches = ((each, re.search("(?ims)" + each.mark, text)) for each in FORMATS)
    return next((each, each.facts | found.groupdict()) for each, found in searches if found)
