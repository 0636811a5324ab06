"""See Note [The caller's float mode]."""

import ctypes
import ctypes.util
import platform
from contextlib import contextmanager

import pytest
import torch
from support import act, assert_same_bits, every_16_bit_value, every_case, output_of_python, values

import torch_act
from torch_act import functional, quantized
from torch_act.post_ops import Add, Chain, Mul

LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
ROUNDINGS = {
    "x86_64": {"downward": 0x400, "upward": 0x800, "toward zero": 0xC00},
    "aarch64": {"upward": 0x400000, "downward": 0x800000, "toward zero": 0xC00000},
}[platform.machine()]
MODES = [*ROUNDINGS, "flushing"]
every_mode = pytest.mark.parametrize("mode", MODES)


def signs_of_the_mode():
    """Stock's results, which differ from each mode to every other."""
    sums = torch.tensor([1.0, 1.0, -1.0]) + torch.tensor([1e-10, -1e-10, 1e-10])
    return torch.cat([sums, torch.tensor([1e-30]) * 1e-10]).view(torch.int32).tolist()


@contextmanager
def set_mode(mode):
    """Also checks that the mode takes effect, and that it is still there at the end."""
    usual = signs_of_the_mode()
    assert torch.set_flush_denormal(True) if mode == "flushing" else LIBM.fesetround(ROUNDINGS[mode]) == 0
    try:
        unusual = signs_of_the_mode()
        yield
        assert signs_of_the_mode() == unusual != usual
    finally:
        torch.set_flush_denormal(False)
        LIBM.fesetround(0)


def samples(dtype=torch.float32):
    return torch.cat([values(2000), values(500) * 1e-20, values(500) * 1e-39]).to(dtype)


@every_case
def test_functions(case, isa):
    for x in (samples(), samples(torch.float16), samples(torch.bfloat16), samples()[::2]):
        expected = case(x)
        for mode in MODES:
            with set_mode(mode):
                actual = case(x)
            assert_same_bits(actual, expected)


@every_mode
def test_other_operators_and_backward(mode):
    x, other, weight = samples(), samples(), values(1)
    chain, tracked = Chain(Add(), Mul(0.1), torch_act.nn.ELU(0.3)), samples().requires_grad_()
    model = torch_act.optimize(torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.SiLU()).eval())
    model.requires_grad_(False)

    def everything():
        return [
            functional.swiglu(x, other),
            functional.prelu(x, weight),
            chain(x, [other]),
            model(x.view(1, 3, -1)),
            quantized.gelu(x, output_scale=0.03, output_zero_point=1, output_dtype=torch.int8),
            *torch.autograd.grad(act.swish(tracked, 0.3), tracked, other),
        ]

    with set_mode(mode):
        results = everything()
    for actual, expected in zip(results, everything(), strict=True):
        assert_same_bits(actual, expected)


@every_mode
def test_a_table_does_not_remember_the_mode(mode):
    fresh = 0.3 + MODES.index(mode) * 2**-10  # no other test has made these tables
    codes, x = torch.arange(-128, 128, dtype=torch.int8), every_16_bit_value(torch.bfloat16)

    def both(x):
        return quantized.relu(codes, 0.1, 0, fresh, 0), functional.swish(x, fresh)

    with set_mode(mode):
        both(x)
    of_codes, of_floats = both(x)
    assert torch.equal(of_codes.double(), (codes.double().relu() * 0.1 / fresh).round())
    assert_same_bits(of_floats, torch.cat([functional.swish(part, fresh) for part in x.split(1024)]))


@every_mode
def test_stock_operators_that_stand_in_for_a_kernel_keep_the_mode(mode):
    x = torch.cat([values(100, dtype=torch.float64), torch.tensor([1e-160], dtype=torch.float64)])
    with set_mode(mode):
        actual, expected = act.reglu(x, x), x.relu() * x
    assert_same_bits(actual, expected)


def test_worker_threads_and_operators_that_are_taken_over():
    """A worker keeps the mode of the call that started it, as it would if that were stock's."""
    code = f"""
        import ctypes, torch, torch_act
        set_rounding = ctypes.CDLL("libm.so.6").fesetround
        torch.set_num_threads(1)
        x, ones = torch.linspace(-9, 9, 1 << 18), torch.ones(1 << 18)
        expected = torch_act.functional.tanh(x)
        torch_act.enable()
        torch.set_num_threads(2)
        set_rounding({ROUNDINGS["upward"]})
        results = [torch_act.functional.tanh(x), torch.tanh(x), torch.tanh(x[:99])]
        all_rounded_upward = (ones + 1e-10 > 1).all().item()
        set_rounding(0)
        results.append(torch_act.functional.tanh(x))
        print(all(torch.equal(y, expected[: len(y)]) for y in results), all_rounded_upward)
    """
    assert output_of_python(code) == "True True"
