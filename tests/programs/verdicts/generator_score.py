"""Compares what `vramtrace leaks --json` says of a generated program with the truth."""

from dataclasses import dataclass
from typing import Optional

ALARMS = ("growing", "garbage", "reserved")
RATE_TOLERANCE = 0.1
FOUND_SHARE = 0.98


def lines_in(value):
    """Every line that a row names, at any depth. Keepers say where a block is stored, not made."""
    if isinstance(value, list):
        return {line for item in value for line in lines_in(item)}
    if isinstance(value, dict):
        inner = [item for key, item in value.items() if key != "keepers"]
        return {value.get("line")} | lines_in(inner)
    return set()


@dataclass
class Score:
    truth: Optional[dict]  # None for a healthy program.
    rows: list

    @property
    def alarms(self):
        return [row for row in self.rows if row["kind"] in ALARMS and not row.get("minor")]

    def is_about_the_leak(self, row):
        lines = {self.truth["line"], self.truth["helper_line"]} if self.truth else set()
        return row["line"] is not None and row["line"] in lines

    @property
    def false_alarms(self):
        return [row for row in self.alarms if not self.is_about_the_leak(row)]

    @property
    def found(self):
        """The leak's row. A row on a shared helper's line must also name the leaking caller."""
        rows = [row for row in self.alarms if self.is_about_the_leak(row)]
        rows = [row for row in rows if self.truth["line"] in lines_in(row)]
        return min(rows, key=lambda row: row["kind"] == "reserved", default=None)

    @property
    def rate(self):
        return self.truth["bytes"] / self.truth["turns"]

    @property
    def faults(self):
        faults = ["false alarm"] if self.false_alarms else []
        if self.truth and not self.found:
            faults.append("missed")
        elif self.truth:
            error = abs((self.found["bytes_per_step"] or 0) - self.rate)
            faults += ["wrong rate"] if error > RATE_TOLERANCE * self.rate else []
        return faults

    def describe(self):
        if self.truth:
            text = "leak ({kind}) on line {line}, {bytes:,} bytes in {turns} turns"
            truth = f"{text.format_map(self.truth)}, {self.rate:,.0f} a turn"
        else:
            truth = "healthy"
        keys = "kind", "line", "bytes", "blocks", "bytes_per_step", "steps", "minor"
        rows = [" ".join(f"{key}={row.get(key)}" for key in keys) for row in self.rows]
        return [f"truth:    {truth}", *(f"reported: {row}" for row in rows or ["nothing"])]


def totals(scores):
    def count(fault):
        return sum(fault in score.faults for score in scores)

    leaks = sum(score.truth is not None for score in scores)
    return {
        "programs": len(scores),
        "false_alarms": count("false alarm"),
        "leaks": leaks,
        "found": leaks - count("missed"),
        "wrong_rates": count("wrong rate"),
    }


def passes(total):
    enough = total["found"] >= FOUND_SHARE * total["leaks"]
    return enough and not total["false_alarms"] and not total["wrong_rates"]
