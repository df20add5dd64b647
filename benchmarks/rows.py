"""What every benchmark shares: where things are, and a row of the table that it gives."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Union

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


@dataclass(frozen=True)
class Goal:
    must: Optional[float] = None
    aim: Optional[float] = None
    of_ratio: bool = False  # Of ours to the peer's. Otherwise it is in the row's unit.
    at_least: bool = False

    def reached(self, figure: float, bound: float) -> bool:
        return figure >= bound if self.at_least else figure <= bound


NO_GOAL = Goal()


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
    goal: Goal = NO_GOAL
    peer: str = ""
    theirs: Sequence[float] = ()
    aside: str = ""  # What is spent outside the program, by us and by the peer.

    HEADER = (
        "| Work | vramtrace | Peer | Ratio | Goal, aim | Outside the program |\n" + "|---" * 6 + "|"
    )

    def markdown(self) -> str:
        goal = self.goal
        ratios = [mine / other for mine, other in zip(self.ours, self.theirs)]
        figure = statistics.median(ratios if goal.of_ratio else self.ours)
        bounds = [
            ("{:g}×" if goal.of_ratio else self.unit).format(bound)
            + (" met" if goal.reached(figure, bound) else " **missed**")
            for bound in (goal.must, goal.aim)
            if bound is not None
        ]
        cells = [
            self.work,
            self.unit.format(statistics.median(self.ours))
            if goal.of_ratio
            else spread(self.unit, self.ours),
            f"{self.peer}: {self.unit.format(statistics.median(self.theirs))}" if ratios else "",
            spread("{:.2f}", ratios) if ratios else "",
            ", ".join(bounds),
            self.aside,
        ]
        return f"| {' | '.join(cells)} |"


Benchmark = Callable[[Setup], Iterator[Row]]
