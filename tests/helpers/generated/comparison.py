"""Tells a change from rounding.

No one tolerance can. It must be under 1e-8 in a formula's tail, and far above that after a few
products and a cancelling sum. So a lone formula has a bound that follows from its input, and a longer
program has its sensitivity to rounding measured.
"""

import contextlib
import math

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import torch_act
from generated.watching import NARROW, Values, record

EPSILON = torch.finfo(torch.float32).eps
# Stock's sigmoid is 0 where its exponential overflows, and ours is not.
LOST_BY_STOCK = 1e-35
# Beyond this, every exponential in a formula has vanished.
TAIL = 200
MOST_NOISY_RUNS = 12


def epsilon_of(*tensors):
    return max([EPSILON, *(torch.finfo(x.dtype).eps for x in tensors if x.is_floating_point())])


def difference_in(label, wanted, got, tolerance):
    if not isinstance(wanted, Values):
        return None if wanted == got else f"{label}: {got}, but stock gives {wanted}"
    if torch.equal(wanted.tensor, got.tensor):
        return None
    a, b = got.tensor.double(), wanted.tensor.double()
    allowed = tolerance(label, wanted)
    # An infinite tolerance stands for "anything, even NaN".
    close = (a == b) | (a.isnan() & b.isnan()) | ((a - b).abs() <= allowed) | allowed.isinf()
    if close.all():
        return None
    where = (~close).nonzero()[:3].tolist()
    return f"{label} at {where}: {a[~close][:3].tolist()}, but stock gives {b[~close][:3].tolist()}"


def differences(expected, actual, tolerance):
    for label, wanted in expected.facts.items():
        if difference := difference_in(label, wanted, actual.facts.get(label, "nothing"), tolerance):
            yield label, difference


def first_difference(expected, actual, tolerance):
    return next((difference for _, difference in differences(expected, actual, tolerance)), None)


def formula_tolerance(label, wanted):
    y = wanted.tensor.double().abs()
    epsilon = epsilon_of(wanted.tensor, wanted.x)
    relative = 8 * epsilon * y.nan_to_num(0, 0) + LOST_BY_STOCK
    if y.numel() != wanted.x.numel():
        return relative
    x = wanted.x.double().abs().reshape(y.shape)
    # Stock's 1 + tanh(...) cancels, and loses the last bits of 1 or of x. It loses none at 0 or in the tails.
    cancelled = torch.where((x > 0) & (x < TAIL), 4 * epsilon * x.clamp(min=1), 0)
    # Stock's exp(x) may overflow on the way to a result that we reach.
    largest = torch.finfo(wanted.x.dtype if wanted.x.is_floating_point() else torch.float32).max
    overflowed = ~y.isfinite() & (x > math.log(largest))
    return (relative + cancelled).masked_fill(overflowed, math.inf)


def agrees_with(other, label, expected, actual, tolerance):
    """Whether a value is that of another run, once that is rounded to stock's dtype."""
    wanted, instead = expected.facts[label], other.facts.get(label)
    if not (isinstance(wanted, Values) and isinstance(instead, Values) and wanted.tensor.shape == instead.tensor.shape):
        return False
    rounded = Values(instead.tensor.to(wanted.tensor.dtype), wanted.x)
    return difference_in(label, rounded, actual.facts[label], tolerance) is None


@contextlib.contextmanager
def our_functions():
    torch_act.enable(keep_memory=False)
    try:
        yield
    finally:
        torch_act.disable()


def compare_formulas(path, expected, actual):
    """Two other results are right too.

    In 16 bits, that is stock's in float32, rounded once. In 16 bits, stock adds 1.0001 as 1.
    Otherwise it is, to the last bit, that of the steps run one by one on our kernels, which test_accuracy.py holds to
    float64. The tolerance knows of one input for each result, and so cannot judge a broadcast one that cancels.
    """
    for label, difference in differences(expected, actual, formula_tolerance):
        if not label.endswith(": result values"):
            return difference
        if expected.facts[label].tensor.dtype in NARROW:
            other, tolerance = record(path, widens=dict.fromkeys(NARROW, torch.float32)), formula_tolerance
        else:
            other, tolerance = record(path, around_calls=our_functions), lambda *_: torch.tensor(0)
        if not agrees_with(other, label, expected, actual, tolerance):
            return difference
    return None


class Noise(TorchDispatchMode):
    """Moves each operator's result by about as much as another way to compute it could."""

    def __init__(self, generator):
        super().__init__()
        self.generator = generator

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        result = operator(*arguments, **(keywords or {}))
        y = result[0] if isinstance(result, tuple) else result
        if not operator.is_view and torch.is_tensor(y) and y.is_floating_point() and 0 not in y.stride():
            size = max(2 * EPSILON, epsilon_of(y) / 2)
            y.add_(size * (1 + y.abs()) * torch.randn(y.shape, generator=self.generator))
        return result


def as_float64(program):
    return program.double() if isinstance(program, torch.nn.Module) else program


def compare_programs(path, expected, actual):
    """Allows a few times what noise does to each element in stock. Noisy runs are added only as needed.

    Where one of stock's operators is itself inexact, as GroupNorm is on groups of two, a float64 run stands in for it.
    """
    spread, generator = {}, torch.Generator().manual_seed(0)

    def tolerance(label, wanted):
        y = wanted.tensor.double().abs()
        if not wanted.tensor.is_floating_point():
            return spread.get(label, torch.zeros_like(y))
        # After an overflow anything goes: our silu(-inf) is 0, and stock's is NaN.
        return (4 * epsilon_of(wanted.tensor) * (1 + y) + 6 * spread.get(label, 0)).nan_to_num(math.inf, math.inf)

    for _ in range(MOST_NOISY_RUNS):
        difference = first_difference(expected, actual, tolerance)
        if difference is None or " values at " not in difference:
            return difference
        for label, noisy in record(path, around_calls=lambda: Noise(generator)).facts.items():
            wanted = expected.facts.get(label)
            if isinstance(noisy, Values) and wanted is not None and noisy.tensor.shape == wanted.tensor.shape:
                moved = (noisy.tensor.double() - wanted.tensor.double()).abs()
                spread[label] = torch.maximum(moved, spread.get(label, moved))
    in_float64 = record(path, as_float64, widens={torch.float32: torch.float64})
    found = differences(expected, actual, tolerance)
    return next(
        (text for label, text in found if not agrees_with(in_float64, label, expected, actual, tolerance)), None
    )
