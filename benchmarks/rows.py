"""What every benchmark shares: where things are, and a row of the table that it gives."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Union

Command = list[Union[str, Path]]

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Setup:
    build: Path
    torch_python: Path
    scratch: Path  # Empty at first, and removed after the benchmark.

    @property
    def vramtrace(self) -> Path:
        return self.build / "bin/vramtrace"

    def on_gpu(self, *command: Union[str, Path]) -> Command:
        return [self.build / "simgpu/with-simgpu", *command]

    def with_torch(self, *arguments: Union[str, Path]) -> Command:
        return self.on_gpu("--torch", "13", self.torch_python, *arguments)


def spread(form: str, figures: Sequence[float]) -> str:
    """The median, and the quartiles if there are enough rounds for them."""
    median = form.format(statistics.median(figures))
    if len(figures) < 3:
        return median
    low, _, high = statistics.quantiles(figures, method="inclusive")
    return f"{median} ({form.format(low)} to {form.format(high)})"


@dataclass(frozen=True)
class Row:
    """Each sequence has one figure for each round, in which the contenders took turns."""

    work: str
    unit: str  # Formats a figure, such as "{:,.0f} ns".
    ours: Sequence[float]
    peer: str = ""
    theirs: Sequence[float] = ()
    aside: str = ""  # What is spent outside the program, by us and by the peer.

    HEADER = "| Work | vramtrace | Peer | Ratio | Outside the program |\n" + "|---" * 5 + "|"

    def markdown(self) -> str:
        ratios = [mine / other for mine, other in zip(self.ours, self.theirs)]
        cells = [
            self.work,
            self.unit.format(statistics.median(self.ours))
            if ratios
            else spread(self.unit, self.ours),
            f"{self.peer}: {self.unit.format(statistics.median(self.theirs))}" if ratios else "",
            spread("{:.2f}", ratios) if ratios else "",
            self.aside,
        ]
        return f"| {' | '.join(cells)} |"


Benchmark = Callable[[Setup], Iterator[Row]]
