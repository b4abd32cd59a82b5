"""Where a run's progress and its verdicts are shown: a terminal, a log or a notebook."""

import html
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from leakbench.metrics.verdict import TITLES
from leakbench.study.progress import Status

COLOURS = {"broken": "red", "leaks": "red", "resists": "green"}
FIRST_LINE, LONGEST_SILENCE = 10, 600  # seconds


def _printable(text: str) -> str:
    """A name in a user's data must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


class Display:
    """A line now and then, ever more rarely."""

    due: float = FIRST_LINE

    def say(self, text: str) -> None:
        print(_printable(text), file=sys.stderr, flush=True)

    def update(self, status: Status) -> None:
        if status.elapsed >= self.due:
            self.due = status.elapsed + min(status.elapsed, LONGEST_SILENCE)
            self.say(str(status))

    def close(self) -> None:
        pass


class Quiet(Display):
    def update(self, status: Status) -> None:
        pass


class Terminal(Display):
    def __init__(self, console: Console) -> None:
        self.live = Live(console=console, transient=True, auto_refresh=False, redirect_stdout=False)

    def update(self, status: Status) -> None:
        line = Table.grid(padding=(0, 1))
        text = Text(_printable(str(status)), no_wrap=True, overflow="ellipsis")
        line.add_row(ProgressBar(1, status.share, width=12), text)
        self.live.start()
        self.live.update(line, refresh=True)

    def close(self) -> None:
        self.live.stop()


class Notebook(Display):
    """rich would need ipywidgets here."""

    handle: Any = None

    def say(self, text: str) -> None:
        print(_printable(text), flush=True)

    def _show(self, markup: str) -> None:
        from IPython.display import display

        if self.handle:
            self.handle.update({"text/html": markup}, raw=True)
        else:
            self.handle = display({"text/html": markup}, raw=True, display_id=True)

    def update(self, status: Status) -> None:
        self._show(f'<progress value="{status.share:.3f}"></progress> {html.escape(str(status))}')

    def close(self) -> None:
        if self.handle:
            self._show("")


@contextmanager
def displayed(progress: bool = True) -> Iterator[Display]:
    console = Console(stderr=True)
    if not progress:
        display: Display = Quiet()
    elif console.is_jupyter:
        display = Notebook()
    else:
        display = Terminal(console) if console.is_interactive else Display()
    try:
        yield display
    finally:
        display.close()


def verdict_text(verdicts: Mapping[str, Any], report: Path, width: int | None = None) -> Text:
    text = Text()
    for scheme, found in verdicts.items():
        level, headline = found["verdict"], _printable(found["headline"])
        text.append(f"{_printable(scheme)}: ", "bold")
        text.append(TITLES[level], f"bold {COLOURS.get(level, 'yellow')}")
        lines = textwrap.wrap(headline, width - 2) if width else [headline]
        text.append(f" ({level})\n" + "".join(f"  {line}\n" for line in lines))
    return text.append(f"The report is {report}")


def print_verdicts(verdicts: Mapping[str, Any], report: Path) -> None:
    console = Console()
    width = console.width if console.is_terminal else None
    console.print(verdict_text(verdicts, report, width), soft_wrap=True)
