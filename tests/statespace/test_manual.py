import doctest
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "statespace.md"


def test_the_examples_give_what_the_page_shows():
    result = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed
