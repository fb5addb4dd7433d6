"""The work, tables and plots of the commands that take any series, such as `byre fill`."""

from collections.abc import Callable

# Shows the user one line about the work.
Tell = Callable[[str], None]
