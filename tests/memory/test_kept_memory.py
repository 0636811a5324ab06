"""Each case runs in a new process, since a heap remembers."""

import ctypes.util
import os
import textwrap

import pytest
from support import output_of_python

PRELUDE = """
import random, re, resource, threading, torch, torch_act

torch.set_num_threads(1)

def faults():
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt

def megabytes(field="VmRSS"):
    return int(open("/proc/self/status").read().split(field + ":")[1].split()[0]) / 1024

def resident():
    # Without AddressSanitizer's shadow, which it keeps out of core dumps and never gives back.
    mappings = re.findall("Rss: +([0-9]+).*?VmFlags:([a-z ]*)", open("/proc/self/smaps").read(), re.DOTALL)
    return sum(int(size) for size, flags in mappings if "dd" not in flags.split()) / 1024

def tensor(megabytes):
    result = torch.empty(int(megabytes * 2**18))
    result[::1024] = 1  # touches each page
    return result

def on_threads(count, work):
    workers = [threading.Thread(target=work) for _ in range(count)]
    [worker.start() for worker in workers], [worker.join() for worker in workers]
"""


def numbers_from(code, **environment):
    output = output_of_python(PRELUDE + textwrap.dedent(code), **{"THP_MEM_ALLOC_ENABLE": "0"} | environment)
    return [float(word) for word in output.split()]


STEADY = """
    def call():
        held = [tensor(size) for size in (0.5, 3, 20, 40, 7, 100, 33)]
        del held[1]
        return torch.relu(held[-1]).sum()

    def work():
        counts = []
        for _ in range(9):
            counts.append(faults())
            call()
        print(sorted(b - a for a, b in zip(counts, counts[1:]))[4])
"""


def test_a_steady_workload_takes_no_page_faults():
    stock, kept, on_a_worker = numbers_from(STEADY + "    work(), torch_act.enable(), work(), on_threads(1, work)")
    assert stock > 1000
    assert max(kept, on_a_worker) < 100


@pytest.mark.parametrize("malloc", ["jemalloc", "tcmalloc_minimal"])
def test_beside_another_malloc(malloc):
    if not (library := ctypes.util.find_library(malloc)) or "LD_PRELOAD" in os.environ:
        pytest.skip(f"{malloc} cannot be preloaded here")
    code = f"""
    torch_act.enable(), work()
    print(int("{malloc}" in open("/proc/self/maps").read()), torch_act.stats().kept_bytes >> 20)
    """
    page_faults, is_loaded, kept = numbers_from(STEADY + code, LD_PRELOAD=library)
    assert (page_faults < 100, is_loaded, kept > 200) == (True, 1, True)


def test_what_is_idle_stays_within_the_budget_and_is_given_back():
    most, idle, emptied, disabled = numbers_from("""
        torch_act.enable(max_kept_bytes=100 << 20)
        start, seen = resident(), []

        def work():
            for _ in range(10):
                [tensor(2 ** random.uniform(-3, 5.5)) for _ in range(6)]
                seen.append(torch_act.stats().kept_bytes)

        on_threads(6, work)
        print(max(seen) / 2**20, resident() - start)
        torch_act.empty_cache()
        print(resident() - start)
        work(), torch_act.disable()
        print(resident() - start)
    """)
    assert 90 < most <= 100
    assert 90 < idle < 100 + 30
    assert max(emptied, disabled) < 30


def test_the_peak_stays_near_stocks_when_shapes_change():
    stock, ours = numbers_from("""
        import os

        for switch in torch_act.disable, torch_act.enable:
            if not os.fork():
                switch(), random.seed(0)
                for call in range(300):
                    size = 2 ** random.uniform(-4, 5.5)
                    held = [tensor(size * factor / 2) for factor in (1, 2, 1)]
                    small = torch.ones(call % 97 + 1)
                print(megabytes("VmHWM"), flush=True)
                os._exit(0)
            os.wait()
    """)
    assert ours < 1.15 * stock


def test_sizes_that_have_gone_out_of_use_make_room():
    (page_faults,) = numbers_from("""
        torch_act.enable(max_kept_bytes=64 << 20)
        old = [tensor(1) for _ in range(128)]
        del old[::2]
        for _ in range(4):
            before = faults()
            tensor(40)
        print(faults() - before)
    """)
    assert page_faults < 100


def test_tensors_outlive_a_switch_and_a_failure_is_the_usual_error():
    assert numbers_from("""
        before = torch.ones(10 << 20)
        torch_act.enable()
        during = torch.ones(10 << 20)
        during.resize_(2 * during.numel())[before.numel() :] = 2
        del before
        try:
            torch.empty(2**60, dtype=torch.uint8)
        except RuntimeError as error:
            print(int("can't allocate memory" in str(error)), torch_act.stats().kept_bytes)
        torch_act.disable()
        print(during.mean().item(), during.data_ptr() % 64)
    """) == [1, 0, 1.5, 0]


def test_idle_memory_makes_no_allocation_fail():
    assert numbers_from("""
        torch_act.enable()
        resource.setrlimit(resource.RLIMIT_AS, [int(megabytes("VmSize") + 700) << 20] * 2)
        small = [torch.empty(2**22) for _ in range(30)]
        del small[::2]
        print(len(small), torch.empty(100 << 20).numel() >> 20)
    """) == [15, 100]


def test_mallocs_settings_stay_the_users():
    (stay,) = numbers_from(
        """
        torch_act.enable()
        start, blocks = megabytes(), [bytearray(b"x") * (4 << 20) for _ in range(50)]
        del blocks[:-1]
        print(megabytes() - start)
        """,
        MALLOC_MMAP_THRESHOLD_="262144",
    )
    assert stay < 30


def test_qnnpack_may_read_around_our_results():
    assert (
        numbers_from("""
        import ctypes

        torch.backends.quantized.engine = "qnnpack"
        for switch in torch_act.disable, torch_act.enable:
            switch()
            for size in 100, 1 << 20, 40 << 20:
                y = torch.ops.act.relu(torch.quantize_per_tensor(torch.zeros(size), 0.1, 0, torch.quint8))
                print(len(ctypes.string_at(y.data_ptr() - 8, 8) + ctypes.string_at(y.data_ptr() + size, 8)))
    """)
        == [16] * 6
    )
