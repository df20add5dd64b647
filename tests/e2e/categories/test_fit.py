"""What `fit` answers runs, and is at least 85% of the largest that does."""

import math

import pytest
from forked_cases import OUT_OF_MEMORY, run_cases
from harness import MIB, VRAMTRACE, Sandbox

pytestmark = pytest.mark.pytorch

WHEEL = "NEWEST_TORCH"
CAPACITY = 2048 * MIB
SIZES = {"attention": [2, 8], "wide": [2, 8], "looped": [2, 8], "sequence": [128, 256, 512]}
each_model = pytest.mark.parametrize("model", SIZES)


def too_large(largest):
    return math.ceil(largest / 0.85) + 1


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Sandbox(tmp_path_factory.mktemp("fit"))


@pytest.fixture(scope="module")
def traces(folder):
    names = [f"{model}-{size}" for model, sizes in SIZES.items() for size in sizes]
    cases = run_cases(folder, WHEEL, "sized.py", names)
    cases |= run_cases(folder, WHEEL, "advised.py", ["large_batch"])
    return {name: case.ended().trace for name, case in cases.items()}


@pytest.fixture(scope="module")
def answers(folder, traces):
    def fit(model):
        runs = [f"{size}={traces[f'{model}-{size}']}" for size in SIZES[model]]
        return folder.json("fit", *runs, "--capacity", "2GiB")

    return {model: fit(model) for model in SIZES}


@pytest.fixture(scope="module")
def trials(folder, answers):
    """Each answer, and the size that would make it too cautious, on a device of that capacity."""
    names = [
        f"{model}-{size}"
        for model, answer in answers.items()
        for size in (answer["largest"], too_large(answer["largest"]))
    ]
    return run_cases(folder, WHEEL, "sized.py", names, SIMGPU_CAPACITY=str(CAPACITY))


@each_model
def test_the_answer_runs(answers, trials, model):
    assert trials[f"{model}-{answers[model]['largest']}"].status == 0, answers[model]


@each_model
def test_the_answer_is_close_to_the_largest_that_runs(answers, trials, model):
    trial = trials[f"{model}-{too_large(answers[model]['largest'])}"]
    assert trial.status == OUT_OF_MEMORY, answers[model]


@each_model
def test_the_peak_is_foreseen(answers, trials, model):
    answer = answers[model]
    assert answer["capacity_bytes"] == CAPACITY
    assert answer["peak_bytes"] <= CAPACITY
    peak = trials[f"{model}-{answer['largest']}"].ended().peak()
    assert answer["peak_bytes"] == pytest.approx(peak, rel=0.15)


@pytest.mark.parametrize("model", ["attention", "wide", "looped"])
def test_the_fixed_part_and_the_part_for_each_unit_give_the_peak(answers, model):
    answer = answers[model]
    assert min(answer["fixed_bytes"], answer["bytes_per_unit"]) > 0
    line = answer["fixed_bytes"] + answer["largest"] * answer["bytes_per_unit"]
    assert line == pytest.approx(answer["peak_bytes"], rel=0.15)


@pytest.mark.parametrize(
    "runs",
    [
        pytest.param([(2, "attention-2"), (8, "large_batch")], id="different programs"),
        pytest.param([(2, "attention-2"), (8, "looped-8")], id="different models"),
        pytest.param([(2, "attention-2")], id="a single run"),
        pytest.param([(2, "attention-2"), (2, "attention-8")], id="equal sizes"),
    ],
)
def test_runs_that_give_no_line_are_refused(folder, traces, answers, runs):
    """`answers` shows that the command exists, since a misspelt one has the same status."""
    words = [f"{size}={traces[name]}" for size, name in runs]
    refusal = folder.run(VRAMTRACE, "fit", *words, "--capacity", "2GiB", "--json", status=2)
    assert refusal.stdout == ""
    assert refusal.stderr.strip()
