"""The rows of a report that are no data: totals, page lines, remarks and a repeated header."""

import polars as pl

from byre.files.layout import Layout
from byre.records import Flags

# Each is matched against a row's first filled cell.
TOTAL = (
    r"(?i)^((grand |sub-? ?)?(totals?|totaal|totale?s?|i alt|summe|gesamt)\b.*|sum|mean|average"
    r"|avg\.?|count|antal|anzahl|(number|no\.?|count|sum|average) of .*|.*\p{L}\s?:)$"
)
REMARK = (
    r"(?i)^((page|side|seite|pagina|página|sida) \d|(printed|generated|exported|created|udskrevet"
    r"|gedruckt|copyright|end of|report (date|run))\b|[-=_*`]{3}|[#;*] |©)"
)
# Alone in its row. Our choice: a name has fewer than three words, and a date fewer still.
SENTENCE = r"\p{L}\s?: |(\p{L}{2,}\P{L}+){2}\p{L}{2}|^\d+ \p{L}{3,}( \p{L}+)?\.?$"
MOMENT = r"\d[-/.]\d\d?[-/.]\d|\d:\d\d"


def no_data(cells: pl.DataFrame, layout: Layout) -> tuple[Flags, pl.Series]:
    """Which rows those are, and the first text of every row."""
    words = pl.selectors.string().str.strip_chars()
    first = pl.coalesce(pl.when(words != "").then(words), pl.lit(None, pl.String))
    alone = pl.sum_horizontal(pl.all().is_not_null()) == 1 if len(layout.header) > 1 else False
    dated = pl.any_horizontal(
        words.str.contains(MOMENT), pl.selectors.temporal().is_not_null(), False
    )
    titles = [row[0].strip() for row in layout.above if row]
    names = [name.strip() for name in layout.header[:3]] if layout.has_header else []
    repeated = [pl.nth(at).cast(pl.String) == name for at, name in enumerate(names) if name]
    found = cells.with_columns(
        text=first,
        noise=(first.str.contains(TOTAL) & ~dated.fill_null(False))
        | first.str.contains(REMARK)
        | (alone & (first.str.contains(SENTENCE) | first.is_in(titles)))
        | (pl.all_horizontal(repeated) if any(map(str.isalpha, "".join(names))) else False),
    )
    return found["noise"].fill_null(False).to_numpy(), found["text"]
