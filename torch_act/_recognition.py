"""Finds out which activation a piece of code computes, by running it. Names prove nothing."""

import functools
from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor

from torch_act import functional
from torch_act._catalog import LAYERS, Activation, parameter_names

Elementwise = Callable[[Tensor], object]


def _points() -> Tensor:
    """Dense where functions bend, and far enough out to meet any clamp. In float64, every function is stock's."""
    options = {"dtype": torch.float64, "device": "cpu"}
    magnitudes = torch.cat([torch.linspace(0, 12, 384, **options), torch.logspace(-8, 38, 192, **options)])  # type: ignore[call-overload]
    return torch.cat([magnitudes, -magnitudes]).view(2, 4, 12, 12)


@functools.lru_cache(256)
def _values_of(activation: Activation) -> Tensor | None:
    try:
        return getattr(functional, activation.name)(_points(), *activation.parameters)
    except (RuntimeError, TypeError, ValueError):
        return None


def _candidates(hints: Mapping[str, object]) -> Iterable[Activation]:
    yield Activation("gelu", ("tanh",))
    for name in LAYERS:
        if name not in ("prelu", "affine"):
            defaults = getattr(functional, name).__defaults__[:-1]
            hinted = [hints.get(parameter) for parameter in parameter_names(name)]
            if len(defaults) == len(hinted):
                yield Activation(name, defaults)
            if hinted and all(isinstance(value, int | float) for value in hinted):
                yield Activation(name, tuple(float(value) for value in hinted))  # type: ignore[arg-type]


def recognize(function: Elementwise, hints: Mapping[str, object]) -> Activation | None:
    """The activation whose values `function` gives, if any. `hints` are guesses at its parameters, by name."""
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            result, narrow = function(_points()), function(_points().bfloat16())
    except Exception:
        return None
    if not (isinstance(result, Tensor) and isinstance(narrow, Tensor)):
        return None
    if (result.shape, result.dtype, narrow.dtype) != (_points().shape, torch.float64, torch.bfloat16):
        return None
    for candidate in _candidates(hints):
        # Loose enough for constants written to eight digits; the two forms of GELU differ by 5e-4.
        expected = _values_of(candidate)
        if expected is not None and torch.allclose(result, expected, rtol=1e-7, atol=1e-8, equal_nan=True):
            return candidate
    return None
