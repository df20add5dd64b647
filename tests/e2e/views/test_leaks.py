"""`leaks`, and the summary's verdict on growth."""

import re

import pytest
from harness import MIB, PROGRAMS, SOURCES, VRAMTRACE, line_of, torch_python

FAULTS = SOURCES / "views"
SOLVER = PROGRAMS / "forgetful_solver"


def first_place(text):
    return re.search(r"\w+\.(py|cc):\d+", text)[0]


def place(source, comment):
    return f"{source}:{line_of(FAULTS / source, comment)}"


def brief(box):
    keys = ("kind", "line", "blocks", "bytes", "bytes_per_step")
    return [tuple(leak[key] for key in keys) for leak in box.json("leaks")["leaks"]]


@pytest.mark.parametrize("steps", [5, 40, 5000])
def test_a_solver_that_forgets_a_buffer_is_blamed_for_it(box, steps):
    source = FAULTS / "forgetful_solver.cc"
    summary = box.trace(SOLVER, steps).stderr
    assert brief(box) == [
        ("growing", line_of(source, "The guilty line."), steps, 4096 * steps, 4096),
        ("unfreed", line_of(source, "The grid."), 1, 64 * MIB, None),
    ]
    is_minor = 4096 * steps < 4 * MIB
    assert box.json("leaks")["leaks"][0]["minor"] == is_minor
    heading = f"{'only minor growth' if is_minor else 'GROWING'} over {steps:,} steps"
    for text in [box.view("leaks")] if is_minor else [box.view("leaks"), summary]:
        assert first_place(text) == place(source.name, "The guilty line.")
        assert heading in text
    assert ("GROWING" in summary) != is_minor

    box.trace(SOLVER, steps, "mended")
    assert brief(box) == []
    assert box.view("leaks") == f"nothing grows over {steps:,} steps\n"


@pytest.mark.parametrize(
    ("pattern", "bytes_per_step"),
    [
        ("hoard", 1000),
        ("irregular", 1000),
        ("concatenate", 1000),
        ("cache", None),
        ("late-cache", None),
        ("epochs", None),
        ("varying", None),
        ("churn", None),
    ],
)
def test_only_what_keeps_growing_is_a_leak(box, pattern, bytes_per_step):
    box.trace(PROGRAMS / "patterns", pattern)
    view = box.json("leaks")
    assert [leak["bytes_per_step"] for leak in view["leaks"]] == [bytes_per_step] * bool(
        bytes_per_step
    )
    assert [(row["steps"], row["host_bytes_per_step"]) for row in view["loops"]] == [(200, None)]


def test_a_short_cycle_of_unlike_iterations_is_one_step(box):
    box.trace(PROGRAMS / "patterns", "now-and-then")
    view = box.json("leaks")
    assert (view["loops"][0]["steps"], view["leaks"][0]["bytes_per_step"]) == (20, 1000)


def test_host_memory_that_grows_is_reported_apart(box):
    assert "GROWING on the host" in box.trace(PROGRAMS / "patterns", "host").stderr
    view = box.json("leaks")
    assert view["leaks"] == []
    assert MIB / 2 < view["loops"][0]["host_bytes_per_step"] < 2 * MIB


def test_a_killed_program_is_not_blamed_for_what_it_had_no_time_to_free(box):
    box.trace(PROGRAMS / "lifecycle", "kill", status=-9)
    assert brief(box) == []
    assert "no loop" in box.view("leaks")


@pytest.mark.pytorch
def test_outputs_that_are_kept_at_every_step_are_blamed(box):
    command = [*torch_python("NEWEST_TORCH"), FAULTS / "training.py", "outputs"]
    summary = box.trace(*command).stderr
    [leak] = box.json("leaks")["leaks"]
    assert (leak["bytes_per_step"], leak["shape"]) == (4 * MIB, [512, 2048])
    assert (
        first_place(summary)
        == first_place(box.view("leaks"))
        == place("training.py", "The kept outputs.")
    )
    assert "GROWING" not in box.trace(*command, "mended").stderr
    assert box.view("leaks") == "nothing grows over 30 steps\n"


@pytest.mark.pytorch
def test_an_evaluation_without_no_grad_is_blamed_for_the_peak(box):
    command = [*torch_python("NEWEST_TORCH"), FAULTS / "training.py", "evaluation"]
    box.trace(*command, "mended")
    assert brief(box) == []
    summary = box.trace(*command).stderr
    assert brief(box) == []
    for text in (summary, box.view("live", "--at", "peak", "--by", "line"), box.view("diff")):
        assert first_place(text) == place("training.py", "The evaluation.")


@pytest.mark.pytorch
def test_healthy_distilgpt2_has_no_leak_and_no_diff_against_itself(box):
    box.use_clients()
    box.env["USE_HUB_KERNELS"] = "0"  # Or train() would fetch GPU code, and run it.
    for _ in range(2):
        box.trace(*torch_python("NEWEST_TORCH"), FAULTS / "distilgpt2.py")
    view = box.json("leaks")
    assert (view["leaks"], view["loops"][0]["steps"]) == ([], 200)
    assert box.json("diff", "--fail-over", "0")["lines"] == []


@pytest.mark.pytorch
def test_the_log_of_10000_steps_is_short_and_shows_the_slope_and_the_odd_step(box):
    box.trace(*torch_python("NEWEST_TORCH"), FAULTS / "long_loop.py")
    [log] = box.files("*cuda0*.txt")
    for text in (log.read_text(), box.view("log", "--device", "cuda:0")):
        assert len(text) < 200 << 10
        assert re.search(
            r"repeat [\d,]+ more times \(net \+[\d.]+ MiB, \+4.0 KiB each time\)", text
        )
        assert "Size:(96, 16)" in text
    [leak] = box.json("leaks")["leaks"]
    assert leak["bytes_per_step"] == pytest.approx(4096, abs=2)
    assert "Size:()" in box.view("log")
    large = box.run(VRAMTRACE, "log", "--min-size", "1 kb").stdout
    assert ("Size:()" in large, "Size:(32, 32)" in large) == (False, True)
