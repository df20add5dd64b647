"""Advice saves what it says, and is never to do what the run already does."""

import pytest
from forked_cases import WHEELS, run_cases
from harness import Sandbox

pytestmark = pytest.mark.pytorch

# The run, the same with the advice followed, and the advice's `change` and a word of its text.
FOLLOWED = [
    ("large_batch", "large_batch-half", "batch", ""),
    ("large_batch", "large_batch-checkpointing", "checkpointing", "blocks.*"),
    ("large_model", "large_model-fused", "optimizer", "fused=True"),
    ("large_model", "large_model-sgd", "optimizer", "SGD"),
    ("large_model-fused", "large_model-sgd", "optimizer", "SGD"),
    ("evaluation", "evaluation-no_grad", "no_grad", ""),
    ("resumed", "resumed-release", "release", "probably"),
]
MOVING = [
    ("close_phases", "close_phases-half", "batch", ""),
    ("close_phases", "close_phases-checkpointing", "checkpointing", "blocks.*"),
    ("validation", "validation-no_grad", "no_grad", ""),
]
DONE_ALREADY = [
    ("one_sequence", "batch", ""),
    ("large_batch-checkpointing", "checkpointing", ""),
    ("large_model-sgd", "optimizer", "SGD"),
    ("large_model-fused", "optimizer", "fused=True"),
    ("evaluation-no_grad", "no_grad", ""),
    ("validation-no_grad", "no_grad", ""),
    ("resumed-release", "release", ""),
]
NAMES = sorted({name for row in FOLLOWED + MOVING for name in row[:2]} | {"one_sequence"})


@pytest.fixture(scope="module", params=WHEELS)
def cases(request, tmp_path_factory):
    box = Sandbox(tmp_path_factory.mktemp("advice"))
    cases = run_cases(box, request.param, "advised.py", NAMES)
    return {name: case.ended() for name, case in cases.items()}


def advice(case, change, word):
    rows = case.process()["advice"]
    return [row for row in rows if row["change"] == change and word in row["text"]]


@pytest.mark.parametrize(("name", "mended", "change", "word"), FOLLOWED + MOVING)
def test_following_advice_saves_what_it_says(cases, name, mended, change, word):
    saved = cases[name].peak() - cases[mended].peak()
    rows = advice(cases[name], change, word)
    assert len(rows) == 1, (saved, cases[name].process()["advice"])
    print(f"\n| {mended} | said {rows[0]['saves_bytes']} | saved {saved} |")
    assert saved > 0
    assert saved == pytest.approx(rows[0]["saves_bytes"], rel=0.15)


@pytest.mark.parametrize(("name", "mended"), [row[:2] for row in MOVING])
def test_some_changes_move_the_peak_to_another_phase(cases, name, mended):
    assert cases[name].result["phase"] != cases[mended].result["phase"]


@pytest.mark.parametrize(("name", "change", "word"), DONE_ALREADY)
def test_what_a_run_does_already_is_not_advised(cases, name, change, word):
    assert advice(cases[name], change, word) == []


def test_training_is_not_told_to_do_without_gradients(cases):
    assert advice(cases["large_batch"], "no_grad", "") == []
    assert advice(cases["large_batch-checkpointing"], "no_grad", "") == []


def test_there_are_at_most_three_changes_and_the_largest_is_first(cases):
    for case in cases.values():
        savings = [row["saves_bytes"] for row in case.process()["advice"]]
        assert len(savings) <= 3
        assert savings == sorted(savings, reverse=True)
        assert all(0 < saving < case.peak() for saving in savings)
