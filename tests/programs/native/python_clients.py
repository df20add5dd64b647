"""python_clients.py numba|bindings|rocm: clients that say, as expect.h does, what they allocate."""

import ctypes
import sys


def expect(device, size):
    caller = sys._getframe(1)
    print("allocates", device, size, caller.f_lineno, caller.f_code.co_filename)
    return size


def numba():
    import numpy as np
    from numba import cuda

    host = np.arange(1000, dtype=np.uint8)
    kept = [cuda.device_array(expect("cuda:0", 3 << 20), np.uint8)]
    kept.append(cuda.to_device(host[: expect("cuda:0", 777)]))
    kept.append(cuda.pinned_array(expect("pinned", 4096), np.uint8))
    kept.append(cuda.managed_array(expect("managed", 12345), np.uint8))
    assert (kept[1].copy_to_host() == host[:777]).all()
    with cuda.pinned(host[: expect("pinned", 1000)]):
        pass
    return kept


def bindings():
    from cuda.bindings import driver

    def must(result):
        assert result[0] == driver.CUresult.CUDA_SUCCESS, result
        return result[1] if len(result) > 1 else None

    must(driver.cuInit(0))
    must(driver.cuCtxSetCurrent(must(driver.cuDevicePrimaryCtxRetain(0))))
    stream = must(driver.cuStreamCreate(0))
    must(driver.cuMemFree(must(driver.cuMemAlloc(expect("cuda:0", 1 << 20)))))
    must(driver.cuMemAllocAsync(expect("cuda:0", 5000), stream))
    must(driver.cuMemAllocManaged(expect("managed", 6000), 1))
    must(driver.cuMemAllocHost(expect("pinned", 7000)))
    must(driver.cuMemAllocPitch(500, expect("cuda:0", 512 * 9) // 512, 4))
    properties = driver.CUmemAllocationProp()
    properties.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
    properties.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    properties.location.id = 1
    must(driver.cuMemCreate(expect("cuda:1", 2 << 20), properties, 0))


def rocm(c10, allocator):
    ctypes.CDLL(c10, ctypes.RTLD_GLOBAL)
    allocate = ctypes.CDLL(allocator).Allocate
    allocate(1, ctypes.c_int64(expect("hip:0", 512)))
    allocate(6, ctypes.c_int64(expect("hip:0", 1024)))


if __name__ == "__main__":
    result = globals()[sys.argv[1]](*sys.argv[2:])
