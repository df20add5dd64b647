"""Formats sizes and tables in the same way as the command's views."""

from __future__ import annotations


def size(count: int | None) -> str:
    if count is None:
        return "-"
    if count < 1024:
        return f"{count} B"
    value, units = count / 1024, ["KiB", "MiB", "GiB", "TiB"]
    while value >= 1024 and len(units) > 1:
        value, units = value / 1024, units[1:]
    return f"{value:.{1 if len(units) > 2 else 2}f} {units[0]}"


def change(before: int | None, after: int | None) -> str:
    if before is None or after is None:
        return "-"
    return ("+" if after > before else "-" if after < before else "") + size(abs(after - before))


def table(rows: list[list[str]], to_the_right: set[int]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if index in to_the_right else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths))
        ).rstrip()
        for row in rows
    )
