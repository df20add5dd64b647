"""Each CPython's objects are read rightly and without harm, with a PyTorch wheel for it."""

from pathlib import Path

import pytest
from harness import prerequisite
from walks import assert_every_way_is_named, assert_race_is_harmless

pytestmark = pytest.mark.pytorch


@pytest.fixture(params=["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"])
def python(box, request):
    cache = Path(prerequisite("CACHE"))
    box.env["PYTHONPATH"] = str(cache / f"torch-for{request.param}")
    return [cache / f"python{request.param}/bin/python"]


def test_every_way_of_keeping_is_named_and_the_program_notices_nothing(box, python):
    assert_every_way_is_named(box, python, "cpu")


def test_walks_beside_training_threads_change_nothing(box, python):
    assert_race_is_harmless(box, python, 40, "cpu")
