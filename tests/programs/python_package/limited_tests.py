import pytest
import torch

left_behind = []


def take(mebibytes):
    return torch.empty(mebibytes << 20, dtype=torch.uint8, device="cuda")


@pytest.mark.limit_gpu_memory("0.125 GiB")
def test_at_the_limit():
    left_behind.append(take(128))


@pytest.mark.limit_gpu_memory("100 MiB")
def test_over_for_a_moment():
    big = torch.empty(80 << 20, dtype=torch.uint8, device="cuda")  # big
    take(40)
    del big


@pytest.mark.limit_gpu_memory("20M")
def test_after_another_left_blocks_behind():
    take(20)
    torch.empty(1 << 25)


@pytest.mark.limit_gpu_memory("1 MiB", device="cpu")
def test_over_on_the_cpu():
    torch.empty(1 << 20)


@pytest.mark.xfail(strict=True)
@pytest.mark.limit_gpu_memory(1)
def test_known_to_be_over():
    take(20)


@pytest.mark.limit_gpu_memory("lots")
def test_with_no_size():
    pass


@pytest.mark.limit_gpu_memory
def test_with_no_argument():
    pass


@pytest.mark.limit_gpu_memory(1)
def test_that_fails_anyway():
    take(20)
    raise KeyError("its own")


def test_unmarked():
    take(256)
