"""The float64 references agree with the textbook formulas in mpmath, and the error measure can fail."""

import pytest
import textbook
import torch
from reference import CASES, DEFINITIONS, TEXTBOOK, Case, as_float32, ulp_error

from torch_act._core.catalog import FUNCTIONS

# These have a constant that float32 kernels round.
WITH_ROUNDED_CONSTANT = {
    "leaky_relu": Case("leaky_relu", (as_float32(0.01),)),
    "rrelu": Case("leaky_relu", (as_float32(11 / 48),)),
    "quick_gelu": Case("swish", (as_float32(1.702),)),
}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_reference_matches_mpmath(case):
    magnitudes = torch.logspace(-12, 1.9, 120)
    x = torch.cat([magnitudes, -magnitudes])
    expected = [float(textbook.truth(WITH_ROUNDED_CONSTANT.get(case.name, case), value)) for value in x.tolist()]
    expected = torch.tensor(expected, dtype=torch.float64)
    torch.testing.assert_close(case.truth(x), expected, rtol=1e-11, atol=1e-60, equal_nan=True)


def test_every_function_has_a_reference():
    assert sorted(DEFINITIONS) == sorted(TEXTBOOK) == sorted(FUNCTIONS)


@pytest.mark.parametrize(
    ("result", "truth", "expected"),
    [
        (1 + 2**-21, 1, 4),
        (0, 2**-146, 8),
        (torch.inf, 3e38, torch.inf),
        (torch.inf, 4e38, 0),
        (torch.nan, 1, torch.inf),
        (1, torch.nan, torch.inf),
        (1, torch.inf, torch.inf),
    ],
)
def test_error_measure(result, truth, expected):
    assert ulp_error(torch.tensor([result]).float(), torch.tensor([truth], dtype=torch.float64)) == expected
