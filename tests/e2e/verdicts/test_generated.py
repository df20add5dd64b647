"""`leaks` against generated programs with known truth. `scripts/bench leaks` runs 1,000."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from harness import MIB, SOURCES, VRAMTRACE, Sandbox, prerequisite

RUNNER = SOURCES / "verdicts/generator_run.py"
SEEDS = range(40)
Score = runpy.run_path(str(SOURCES / "verdicts/generator_score.py"))["Score"]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The sandbox with the kept programs, the totals, and the description of each failure."""
    box = Sandbox(tmp_path_factory.mktemp("generated"))
    python = Path(prerequisite("NEWEST_TORCH"), "bin/python")
    seeds = f"{SEEDS[0]}-{SEEDS[-1]}"
    options = "--build", VRAMTRACE.parents[1], "--python", python, "--keep", box.folder
    with box.start(sys.executable, RUNNER, seeds, *options) as runner:
        totals, failures = runner.communicate()
    assert totals, failures
    return box, json.loads(totals), failures


@pytest.mark.pytorch
def test_the_sample_has_every_kind_of_leak_and_none_is_minor(sample):
    box, _, _ = sample
    records = [json.loads((box.folder / f"seed{seed}.json").read_text()) for seed in SEEDS]
    leaks = [record["truth"] for record in records if record["truth"]]
    kinds = {leak["kind"] for leak in leaks}
    assert kinds == {"step", "late", "second", "epoch", "rare", "cat", "local"}
    assert min(leak["bytes"] for leak in leaks) >= 4 * MIB


@pytest.mark.pytorch
def test_every_leak_is_found_at_its_rate_with_no_false_alarm(sample):
    _, totals, failures = sample
    expected = {"programs": 40, "false_alarms": 0, "leaks": 20, "found": 20, "wrong_rates": 0}
    assert totals == expected, failures


@pytest.mark.pytorch
def test_a_cache_that_fills_in_the_first_folds_is_no_leak(tmp_path):
    python = Path(prerequisite("NEWEST_TORCH"), "bin/python")
    options = "--build", VRAMTRACE.parents[1], "--python", python
    with Sandbox(tmp_path).start(sys.executable, RUNNER, "1173", *options) as runner:
        totals, failures = runner.communicate()
    expected = {"programs": 1, "false_alarms": 0, "leaks": 1, "found": 1, "wrong_rates": 0}
    assert json.loads(totals) == expected, failures


def row(line, rate=100, **keys):
    return {"kind": "growing", "line": line, "bytes_per_step": rate} | keys


@pytest.mark.parametrize(
    ("rows", "faults"),
    [
        ([row(7, 109)], []),
        ([row(7, 111)], ["wrong rate"]),
        ([row(7, None)], ["wrong rate"]),
        ([], ["missed"]),
        ([row(7, minor=True)], ["missed"]),
        ([row(7), row(8, minor=True), row(9, kind="unfreed")], []),
        ([row(7), row(None, kind="reserved")], ["false alarm"]),
        ([row(8, kind="garbage")], ["false alarm", "missed"]),
        ([row(3)], ["missed"]),
        ([row(3, caller={"line": 7})], []),
    ],
)
def test_the_score_of_a_leak_on_line_7_through_a_helper_on_line_3(rows, faults):
    truth = {"line": 7, "helper_line": 3, "bytes": 1000, "turns": 10}
    assert Score(truth, rows).faults == faults


def test_any_alarm_on_a_healthy_program_is_false():
    assert Score(None, [row(7)]).faults == ["false alarm"]
    assert Score(None, [row(7, minor=True)]).faults == []
