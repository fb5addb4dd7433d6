"""The account of a read: which columns, sheets and rows were used, as what, and which not."""

from dataclasses import dataclass, field
from pathlib import Path

IGNORE = "ignore"
MOST_LISTED = 20


@dataclass
class Account:
    path: Path
    header: tuple[str, ...]
    source: str = ""  # the format and the sheet
    rows: int = 0
    first_rows: list[tuple[object, ...]] = field(default_factory=list)
    summary: str = ""  # what came of the read
    used: dict[int, str] = field(default_factory=dict)  # by position: as what
    named: tuple[tuple[str, str], ...] = ()  # the columns as given or remembered
    sheets: tuple[str, ...] = ()  # the one that was read comes first
    followed: set[str] = field(default_factory=set)  # the NAME=HEADER options that were used
    passed_over: dict[str, tuple[int, str]] = field(default_factory=dict)  # rows, and the first
    warnings: list[str] = field(default_factory=list)
    told: bool = False

    def name(self, at: int) -> str:
        name = " ".join("".join(filter(str.isprintable, self.header[at])).split(" (LGR")[0].split())
        return f"column {at + 1}" if name in ("", str(at + 1)) else repr(name[:60])

    def pass_over(self, why: str, rows: int, first: str) -> None:
        count, example = self.passed_over.get(why, (0, first))
        self.passed_over[why] = count + rows, example

    def warn(self, text: str) -> None:
        self.warnings += [] if text in self.warnings else [text]

    def notes(self) -> list[str]:
        used = [
            self.name(at) + ("" if self.header[at].strip() == role else f" as {role}")
            for at, role in sorted(self.used.items())
        ]
        unused = [self.name(at) for at in range(len(self.header)) if at not in self.used]
        lines = [
            self.summary,
            f"of {counted(self.rows)}{self.source}, used {listed(used) or 'no column'}"
            + (f"; not used: {listed(unused)}" if unused else ""),
            *(
                f"passed over {counted(rows)} {why} ({first})"
                for why, (rows, first) in self.passed_over.items()
            ),
            *(f"warning: {warning}" for warning in self.warnings),
        ]
        return [f"{self.path}: {line}" for line in lines if line]


def listed(names: list[str], most: int = MOST_LISTED) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def counted(rows: int) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"
