from pathlib import Path

import pytest
from support import MALLOC_IS_GLIBCS, output_of_python, run_python

IS_ADVISED = """
    import re, torch, torch_act

    def is_advised(tensor):
        middle = tensor.data_ptr() + tensor.nbytes // 2
        for start, end, flags in re.findall(r"^(\\w+)-(\\w+) .*?VmFlags:(.*?)$", open("/proc/self/smaps").read(), re.M | re.S):
            if int(start, 16) <= middle < int(end, 16):
                return "hg" in flags.split()

    x = torch.ones(1 << 23)
    large, small = torch_act.functional.relu(x), torch_act.functional.relu(x[: 1 << 20])
    print(is_advised(large), is_advised(small), is_advised(x), torch.equal(large, x))
"""


@pytest.mark.parametrize(("setting", "wanted"), [("", True), ("1", True), ("0", False)])
def test_only_large_results_ask_for_huge_pages(setting, wanted):
    kernel_has_them = Path("/sys/kernel/mm/transparent_hugepage").exists()
    output = output_of_python(IS_ADVISED, TORCH_ACT_HUGE_PAGES=setting, THP_MEM_ALLOC_ENABLE="0")
    assert output == f"{wanted and kernel_has_them and MALLOC_IS_GLIBCS} False False True"


def test_kept_memory_follows_torchs_setting():
    code = IS_ADVISED.replace("    x = ", "    torch_act.enable()\n    x = ")
    advised = Path("/sys/kernel/mm/transparent_hugepage").exists()
    assert output_of_python(code, THP_MEM_ALLOC_ENABLE="1") == f"{advised} {advised} {advised} True"


def test_the_advice_ends_with_its_tensor():
    code = """
        import ctypes, re, torch, torch_act

        # A heap with room for the result, which it would then take from there.
        ctypes.CDLL(None).mallopt(-1, 2**31 - 1), ctypes.CDLL(None).mallopt(-3, 32 << 20)
        x = torch.ones(1 << 23)
        [torch.ones(1 << 22) for _ in range(5)]
        advised = lambda: len(re.findall(r"VmFlags:.* hg", open("/proc/self/smaps").read()))
        before = advised()
        torch_act.functional.relu(x)
        print(advised() - before)
    """
    assert output_of_python(code, THP_MEM_ALLOC_ENABLE="0") == "0"


def test_a_bad_setting_stops_the_import():
    result = run_python("import torch_act", TORCH_ACT_HUGE_PAGES="off")
    assert "TORCH_ACT_HUGE_PAGES must be 0 or 1, but is 'off'" in result.stderr
