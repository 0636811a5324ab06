"""Users' programs and saved graphs depend on every line of the public surface: it may only grow.

The snapshots put each change into a diff; accept an addition with EXPECTTEST_ACCEPT=1. That cannot
touch what a release has stored, to which the surface is held as well.
"""

import pytest
import surface
from expecttest import assert_expected_inline
from store_release import STORED


@pytest.mark.parametrize("release", sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def test_keeps_what_was_released(release):
    assert surface.broken((release / "surface.txt").read_text().splitlines(), surface.current()) == []


@pytest.mark.parametrize(
    ("released", "present", "is_kept"),
    [
        ("f(x, a=1)", "f(x, a=1, b=(2, 3), *, c=4)", True),
        ("f(x, a=1)", "f(x=None, a=1)", True),
        ("f(x, a=1)", "g(x, a=1)", False),
        ("f(x, a=1)", "f(x)", False),
        ("f(x, a=1)", "f(x, a=2)", False),
        ("f(x, a=1)", "f(x, a)", False),
        ("f(x, a=1)", "f(x, b=1)", False),
        ("f(x, a=1)", "f(x, *, a=1)", False),
        ("f(x, a=1)", "f(x, b=2, a=1)", False),
        ("f(x, a=1, b=2)", "f(x, b=2, a=1)", False),
        ("f(x)", "f(x, y)", False),
        ("f(*steps)", "f(*steps, a=1)", True),
        ("f(*steps)", "f(a=1, *steps)", False),
        ("f(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", "f(Tensor x, int n=1, *, Tensor(a!) out) -> Tensor(a!)", True),
        ("f(Tensor x, *, Tensor(a!) out) -> Tensor(a!)", "f(Tensor x) -> Tensor(a!)", False),
        ("f(Tensor x) -> Tensor", "f(Tensor x) -> (Tensor, Tensor)", False),
    ],
)
def test_only_additions_pass(released, present, is_kept):
    assert surface.broken([released], [present, "new(x)"]) == ([] if is_kept else [released])


def test_schemas():
    assert_expected_inline(
        "\n".join(surface.schemas()),
        """\
act::abs(Tensor self) -> Tensor
act::abs.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::abs.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::abs.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::abs_(Tensor(a!) self) -> Tensor(a!)
act::abs_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::accumulate(Tensor self, Tensor source, str program, Tensor[] operands, Tensor[] weights) -> Tensor
act::accumulate.out(Tensor self, Tensor source, str program, Tensor[] operands, Tensor[] weights, *, Tensor(a!) out) -> Tensor(a!)
act::accumulate.quantized(Tensor self, Tensor source, str program, Tensor[] operands, Tensor[] weights, float[]? operand_scales=None, int[]? operand_zero_points=None, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::accumulate.quantized_out(Tensor self, Tensor source, str program, Tensor[] operands, Tensor[] weights, float[]? operand_scales=None, int[]? operand_zero_points=None, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::accumulate_(Tensor(a!) self, Tensor source, str program, Tensor[] operands, Tensor[] weights) -> Tensor(a!)
act::accumulate_.quantized(Tensor(a!) self, Tensor source, str program, Tensor[] operands, Tensor[] weights, float[]? operand_scales=None, int[]? operand_zero_points=None, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::affine(Tensor self, Scalar scale=1, Scalar shift=0) -> Tensor
act::affine.out(Tensor self, Scalar scale=1, Scalar shift=0, *, Tensor(a!) out) -> Tensor(a!)
act::affine.quantized(Tensor self, Scalar scale=1, Scalar shift=0, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::affine.quantized_out(Tensor self, Scalar scale=1, Scalar shift=0, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::affine_(Tensor(a!) self, Scalar scale=1, Scalar shift=0) -> Tensor(a!)
act::affine_.quantized(Tensor(a!) self, Scalar scale=1, Scalar shift=0, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::ceil(Tensor self) -> Tensor
act::ceil.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::ceil.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::ceil.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::ceil_(Tensor(a!) self) -> Tensor(a!)
act::ceil_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::celu(Tensor self, Scalar alpha=1) -> Tensor
act::celu.out(Tensor self, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)
act::celu.quantized(Tensor self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::celu.quantized_out(Tensor self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::celu_(Tensor(a!) self, Scalar alpha=1) -> Tensor(a!)
act::celu_.quantized(Tensor(a!) self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::chain(Tensor self, str program, Tensor[] operands, Tensor[] weights, ScalarType? dtype=None) -> Tensor
act::chain.out(Tensor self, str program, Tensor[] operands, Tensor[] weights, ScalarType? dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::chain.quantized(Tensor self, str program, Tensor[] operands, Tensor[] weights, float[]? operand_scales=None, int[]? operand_zero_points=None, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::chain.quantized_out(Tensor self, str program, Tensor[] operands, Tensor[] weights, float[]? operand_scales=None, int[]? operand_zero_points=None, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::chain_(Tensor(a!) self, str program, Tensor[] operands, Tensor[] weights, ScalarType? dtype=None) -> Tensor(a!)
act::chain_.quantized(Tensor(a!) self, str program, Tensor[] operands, Tensor[] weights, float[]? operand_scales=None, int[]? operand_zero_points=None, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::cos(Tensor self) -> Tensor
act::cos.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::cos.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::cos.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::cos_(Tensor(a!) self) -> Tensor(a!)
act::cos_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::elu(Tensor self, Scalar alpha=1) -> Tensor
act::elu.out(Tensor self, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)
act::elu.quantized(Tensor self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::elu.quantized_out(Tensor self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::elu_(Tensor(a!) self, Scalar alpha=1) -> Tensor(a!)
act::elu_.quantized(Tensor(a!) self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::erf(Tensor self) -> Tensor
act::erf.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::erf.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::erf.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::erf_(Tensor(a!) self) -> Tensor(a!)
act::erf_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::exp(Tensor self) -> Tensor
act::exp.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::exp.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::exp.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::exp_(Tensor(a!) self) -> Tensor(a!)
act::exp_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::expm1(Tensor self) -> Tensor
act::expm1.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::expm1.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::expm1.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::expm1_(Tensor(a!) self) -> Tensor(a!)
act::expm1_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::floor(Tensor self) -> Tensor
act::floor.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::floor.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::floor.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::floor_(Tensor(a!) self) -> Tensor(a!)
act::floor_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::geglu(Tensor self, Tensor up, str approximate="none") -> Tensor
act::geglu.out(Tensor self, Tensor up, str approximate="none", *, Tensor(a!) out) -> Tensor(a!)
act::geglu_(Tensor(a!) self, Tensor up, str approximate="none") -> Tensor(a!)
act::gelu(Tensor self, str approximate="none") -> Tensor
act::gelu.out(Tensor self, str approximate="none", *, Tensor(a!) out) -> Tensor(a!)
act::gelu.quantized(Tensor self, str approximate="none", float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::gelu.quantized_out(Tensor self, str approximate="none", float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::gelu_(Tensor(a!) self, str approximate="none") -> Tensor(a!)
act::gelu_.quantized(Tensor(a!) self, str approximate="none", float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::glu(Tensor self, int dim=-1) -> Tensor
act::glu.out(Tensor self, int dim=-1, *, Tensor(a!) out) -> Tensor(a!)
act::group_norm(Tensor self, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1.0000000000000001e-05) -> Tensor
act::group_norm.out(Tensor self, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1.0000000000000001e-05, *, Tensor(a!) out) -> Tensor(a!)
act::group_norm_(Tensor(a!) self, int num_groups, Tensor? weight=None, Tensor? bias=None, float eps=1.0000000000000001e-05) -> Tensor(a!)
act::hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor
act::hardshrink.out(Tensor self, Scalar lambd=0.5, *, Tensor(a!) out) -> Tensor(a!)
act::hardshrink.quantized(Tensor self, Scalar lambd=0.5, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::hardshrink.quantized_out(Tensor self, Scalar lambd=0.5, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::hardshrink_(Tensor(a!) self, Scalar lambd=0.5) -> Tensor(a!)
act::hardshrink_.quantized(Tensor(a!) self, Scalar lambd=0.5, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::hardsigmoid(Tensor self) -> Tensor
act::hardsigmoid.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::hardsigmoid.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::hardsigmoid.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::hardsigmoid_(Tensor(a!) self) -> Tensor(a!)
act::hardsigmoid_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::hardswish(Tensor self) -> Tensor
act::hardswish.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::hardswish.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::hardswish.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::hardswish_(Tensor(a!) self) -> Tensor(a!)
act::hardswish_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor
act::hardtanh.out(Tensor self, Scalar min_val=-1, Scalar max_val=1, *, Tensor(a!) out) -> Tensor(a!)
act::hardtanh.quantized(Tensor self, Scalar min_val=-1, Scalar max_val=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::hardtanh.quantized_out(Tensor self, Scalar min_val=-1, Scalar max_val=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::hardtanh_(Tensor(a!) self, Scalar min_val=-1, Scalar max_val=1) -> Tensor(a!)
act::hardtanh_.quantized(Tensor(a!) self, Scalar min_val=-1, Scalar max_val=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::identity(Tensor self) -> Tensor
act::identity.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::identity.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::identity.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::identity_(Tensor(a!) self) -> Tensor(a!)
act::identity_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::layer_norm(Tensor self, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1.0000000000000001e-05) -> Tensor
act::layer_norm.out(Tensor self, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1.0000000000000001e-05, *, Tensor(a!) out) -> Tensor(a!)
act::layer_norm_(Tensor(a!) self, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float eps=1.0000000000000001e-05) -> Tensor(a!)
act::leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor
act::leaky_relu.out(Tensor self, Scalar negative_slope=0.01, *, Tensor(a!) out) -> Tensor(a!)
act::leaky_relu.quantized(Tensor self, Scalar negative_slope=0.01, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::leaky_relu.quantized_out(Tensor self, Scalar negative_slope=0.01, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::leaky_relu_(Tensor(a!) self, Scalar negative_slope=0.01) -> Tensor(a!)
act::leaky_relu_.quantized(Tensor(a!) self, Scalar negative_slope=0.01, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::log(Tensor self) -> Tensor
act::log.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::log.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::log.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::log10(Tensor self) -> Tensor
act::log10.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::log10.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::log10.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::log10_(Tensor(a!) self) -> Tensor(a!)
act::log10_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::log1p(Tensor self) -> Tensor
act::log1p.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::log1p.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::log1p.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::log1p_(Tensor(a!) self) -> Tensor(a!)
act::log1p_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::log2(Tensor self) -> Tensor
act::log2.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::log2.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::log2.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::log2_(Tensor(a!) self) -> Tensor(a!)
act::log2_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::log_(Tensor(a!) self) -> Tensor(a!)
act::log_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::log_softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
act::log_softmax.out(Tensor self, int dim, ScalarType? dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::log_softmax_(Tensor(a!) self, int dim, ScalarType? dtype=None) -> Tensor(a!)
act::logsigmoid(Tensor self) -> Tensor
act::logsigmoid.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::logsigmoid.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::logsigmoid.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::logsigmoid_(Tensor(a!) self) -> Tensor(a!)
act::logsigmoid_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::mish(Tensor self) -> Tensor
act::mish.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::mish.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::mish.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::mish_(Tensor(a!) self) -> Tensor(a!)
act::mish_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::pow(Tensor self, Scalar exponent) -> Tensor
act::pow.out(Tensor self, Scalar exponent, *, Tensor(a!) out) -> Tensor(a!)
act::pow.quantized(Tensor self, Scalar exponent, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::pow.quantized_out(Tensor self, Scalar exponent, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::pow_(Tensor(a!) self, Scalar exponent) -> Tensor(a!)
act::pow_.quantized(Tensor(a!) self, Scalar exponent, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::prelu(Tensor self, Tensor weight) -> Tensor
act::prelu.out(Tensor self, Tensor weight, *, Tensor(a!) out) -> Tensor(a!)
act::prelu.quantized(Tensor self, Tensor weight, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::prelu.quantized_out(Tensor self, Tensor weight, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::prelu_(Tensor(a!) self, Tensor weight) -> Tensor(a!)
act::prelu_.quantized(Tensor(a!) self, Tensor weight, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::quick_gelu(Tensor self) -> Tensor
act::quick_gelu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::quick_gelu.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::quick_gelu.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::quick_gelu_(Tensor(a!) self) -> Tensor(a!)
act::quick_gelu_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::reglu(Tensor self, Tensor up) -> Tensor
act::reglu.out(Tensor self, Tensor up, *, Tensor(a!) out) -> Tensor(a!)
act::reglu_(Tensor(a!) self, Tensor up) -> Tensor(a!)
act::relu(Tensor self) -> Tensor
act::relu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::relu.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::relu.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::relu6(Tensor self) -> Tensor
act::relu6.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::relu6.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::relu6.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::relu6_(Tensor(a!) self) -> Tensor(a!)
act::relu6_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::relu_(Tensor(a!) self) -> Tensor(a!)
act::relu_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::rms_norm(Tensor self, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor
act::rms_norm.out(Tensor self, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None, *, Tensor(a!) out) -> Tensor(a!)
act::rms_norm_(Tensor(a!) self, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor(a!)
act::round(Tensor self) -> Tensor
act::round.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::round.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::round.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::round_(Tensor(a!) self) -> Tensor(a!)
act::round_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::rrelu(Tensor self, Scalar lower=0.125, Scalar upper=0.33333333333333331) -> Tensor
act::rrelu.out(Tensor self, Scalar lower=0.125, Scalar upper=0.33333333333333331, *, Tensor(a!) out) -> Tensor(a!)
act::rrelu.quantized(Tensor self, Scalar lower=0.125, Scalar upper=0.33333333333333331, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::rrelu.quantized_out(Tensor self, Scalar lower=0.125, Scalar upper=0.33333333333333331, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::rrelu_(Tensor(a!) self, Scalar lower=0.125, Scalar upper=0.33333333333333331) -> Tensor(a!)
act::rrelu_.quantized(Tensor(a!) self, Scalar lower=0.125, Scalar upper=0.33333333333333331, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::rsqrt(Tensor self) -> Tensor
act::rsqrt.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::rsqrt.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::rsqrt.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::rsqrt_(Tensor(a!) self) -> Tensor(a!)
act::rsqrt_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::selu(Tensor self) -> Tensor
act::selu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::selu.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::selu.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::selu_(Tensor(a!) self) -> Tensor(a!)
act::selu_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::sigmoid(Tensor self) -> Tensor
act::sigmoid.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::sigmoid.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::sigmoid.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::sigmoid_(Tensor(a!) self) -> Tensor(a!)
act::sigmoid_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::sign(Tensor self) -> Tensor
act::sign.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::sign.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::sign.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::sign_(Tensor(a!) self) -> Tensor(a!)
act::sign_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::silu(Tensor self) -> Tensor
act::silu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::silu.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::silu.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::silu_(Tensor(a!) self) -> Tensor(a!)
act::silu_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::sin(Tensor self) -> Tensor
act::sin.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::sin.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::sin.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::sin_(Tensor(a!) self) -> Tensor(a!)
act::sin_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::softmax(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
act::softmax.out(Tensor self, int dim, ScalarType? dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::softmax.quantized(Tensor self, int dim, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::softmax.quantized_out(Tensor self, int dim, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::softmax_(Tensor(a!) self, int dim, ScalarType? dtype=None) -> Tensor(a!)
act::softmax_.quantized(Tensor(a!) self, int dim, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::softmin(Tensor self, int dim, ScalarType? dtype=None) -> Tensor
act::softmin.out(Tensor self, int dim, ScalarType? dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::softmin_(Tensor(a!) self, int dim, ScalarType? dtype=None) -> Tensor(a!)
act::softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor
act::softplus.out(Tensor self, Scalar beta=1, Scalar threshold=20, *, Tensor(a!) out) -> Tensor(a!)
act::softplus.quantized(Tensor self, Scalar beta=1, Scalar threshold=20, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::softplus.quantized_out(Tensor self, Scalar beta=1, Scalar threshold=20, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::softplus_(Tensor(a!) self, Scalar beta=1, Scalar threshold=20) -> Tensor(a!)
act::softplus_.quantized(Tensor(a!) self, Scalar beta=1, Scalar threshold=20, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::softshrink(Tensor self, Scalar lambd=0.5) -> Tensor
act::softshrink.out(Tensor self, Scalar lambd=0.5, *, Tensor(a!) out) -> Tensor(a!)
act::softshrink.quantized(Tensor self, Scalar lambd=0.5, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::softshrink.quantized_out(Tensor self, Scalar lambd=0.5, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::softshrink_(Tensor(a!) self, Scalar lambd=0.5) -> Tensor(a!)
act::softshrink_.quantized(Tensor(a!) self, Scalar lambd=0.5, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::softsign(Tensor self) -> Tensor
act::softsign.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::softsign.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::softsign.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::softsign_(Tensor(a!) self) -> Tensor(a!)
act::softsign_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::sqrt(Tensor self) -> Tensor
act::sqrt.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::sqrt.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::sqrt.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::sqrt_(Tensor(a!) self) -> Tensor(a!)
act::sqrt_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::square(Tensor self) -> Tensor
act::square.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::square.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::square.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::square_(Tensor(a!) self) -> Tensor(a!)
act::square_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::squared_relu(Tensor self) -> Tensor
act::squared_relu.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::squared_relu.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::squared_relu.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::squared_relu_(Tensor(a!) self) -> Tensor(a!)
act::squared_relu_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::swiglu(Tensor self, Tensor up) -> Tensor
act::swiglu.out(Tensor self, Tensor up, *, Tensor(a!) out) -> Tensor(a!)
act::swiglu_(Tensor(a!) self, Tensor up) -> Tensor(a!)
act::swish(Tensor self, Scalar alpha=1) -> Tensor
act::swish.out(Tensor self, Scalar alpha=1, *, Tensor(a!) out) -> Tensor(a!)
act::swish.quantized(Tensor self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::swish.quantized_out(Tensor self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::swish_(Tensor(a!) self, Scalar alpha=1) -> Tensor(a!)
act::swish_.quantized(Tensor(a!) self, Scalar alpha=1, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::tanh(Tensor self) -> Tensor
act::tanh.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::tanh.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::tanh.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::tanh_(Tensor(a!) self) -> Tensor(a!)
act::tanh_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::tanhshrink(Tensor self) -> Tensor
act::tanhshrink.out(Tensor self, *, Tensor(a!) out) -> Tensor(a!)
act::tanhshrink.quantized(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::tanhshrink.quantized_out(Tensor self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::tanhshrink_(Tensor(a!) self) -> Tensor(a!)
act::tanhshrink_.quantized(Tensor(a!) self, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)
act::threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor
act::threshold.out(Tensor self, Scalar threshold, Scalar value, *, Tensor(a!) out) -> Tensor(a!)
act::threshold.quantized(Tensor self, Scalar threshold, Scalar value, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor
act::threshold.quantized_out(Tensor self, Scalar threshold, Scalar value, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None, *, Tensor(a!) out) -> Tensor(a!)
act::threshold_(Tensor(a!) self, Scalar threshold, Scalar value) -> Tensor(a!)
act::threshold_.quantized(Tensor(a!) self, Scalar threshold, Scalar value, float? input_scale=None, int? input_zero_point=None, float? output_scale=None, int? output_zero_point=None, int? output_min=None, int? output_max=None, ScalarType? output_dtype=None) -> Tensor(a!)""",
    )


def test_python_signatures():
    assert_expected_inline(
        "\n".join(surface.signatures()),
        """\
torch_act.available_isas()
torch_act.disable()
torch_act.elementwise(function=None, strict=False)
torch_act.empty_cache()
torch_act.enable(kernels=True, keep_memory=True, training=False, max_kept_bytes=536870912, matmul=None)
torch_act.functional.abs(input, inplace=False, out=None)
torch_act.functional.abs_(input)
torch_act.functional.affine(input, scale=1.0, shift=0.0, inplace=False)
torch_act.functional.affine_(input, scale=1.0, shift=0.0)
torch_act.functional.ceil(input, inplace=False, out=None)
torch_act.functional.ceil_(input)
torch_act.functional.celu(input, alpha=1.0, inplace=False)
torch_act.functional.celu_(input, alpha=1.0)
torch_act.functional.cos(input, inplace=False, out=None)
torch_act.functional.cos_(input)
torch_act.functional.elu(input, alpha=1.0, inplace=False)
torch_act.functional.elu_(input, alpha=1.0)
torch_act.functional.erf(input, inplace=False, out=None)
torch_act.functional.erf_(input)
torch_act.functional.exp(input, inplace=False, out=None)
torch_act.functional.exp_(input)
torch_act.functional.expm1(input, inplace=False, out=None)
torch_act.functional.expm1_(input)
torch_act.functional.floor(input, inplace=False, out=None)
torch_act.functional.floor_(input)
torch_act.functional.geglu(gate, up, approximate='none')
torch_act.functional.gelu(input, approximate='none', inplace=False, out=None)
torch_act.functional.gelu_(input, approximate='none')
torch_act.functional.glu(input, dim=-1)
torch_act.functional.group_norm(input, num_groups, weight=None, bias=None, eps=1e-05, inplace=False)
torch_act.functional.group_norm_(input, num_groups, weight=None, bias=None, eps=1e-05)
torch_act.functional.hardshrink(input, lambd=0.5, inplace=False, out=None)
torch_act.functional.hardshrink_(input, lambd=0.5)
torch_act.functional.hardsigmoid(input, inplace=False)
torch_act.functional.hardsigmoid_(input)
torch_act.functional.hardswish(input, inplace=False)
torch_act.functional.hardswish_(input)
torch_act.functional.hardtanh(input, min_val=-1.0, max_val=1.0, inplace=False)
torch_act.functional.hardtanh_(input, min_val=-1.0, max_val=1.0)
torch_act.functional.identity(input, inplace=False)
torch_act.functional.identity_(input)
torch_act.functional.layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-05, inplace=False)
torch_act.functional.layer_norm_(input, normalized_shape, weight=None, bias=None, eps=1e-05)
torch_act.functional.leaky_relu(input, negative_slope=0.01, inplace=False)
torch_act.functional.leaky_relu_(input, negative_slope=0.01)
torch_act.functional.log(input, inplace=False, out=None)
torch_act.functional.log10(input, inplace=False, out=None)
torch_act.functional.log10_(input)
torch_act.functional.log1p(input, inplace=False, out=None)
torch_act.functional.log1p_(input)
torch_act.functional.log2(input, inplace=False, out=None)
torch_act.functional.log2_(input)
torch_act.functional.log_(input)
torch_act.functional.log_softmax(input, dim=None, _stacklevel=3, dtype=None, inplace=False, out=None)
torch_act.functional.log_softmax_(input, dim)
torch_act.functional.logsigmoid(input, inplace=False, out=None)
torch_act.functional.logsigmoid_(input)
torch_act.functional.mish(input, inplace=False)
torch_act.functional.mish_(input)
torch_act.functional.pow(input, exponent, inplace=False, out=None)
torch_act.functional.pow_(input, exponent)
torch_act.functional.prelu(input, weight, inplace=False)
torch_act.functional.prelu_(input, weight)
torch_act.functional.quick_gelu(input, inplace=False)
torch_act.functional.quick_gelu_(input)
torch_act.functional.reglu(gate, up)
torch_act.functional.relu(input, inplace=False)
torch_act.functional.relu6(input, inplace=False)
torch_act.functional.relu6_(input)
torch_act.functional.relu_(input)
torch_act.functional.rms_norm(input, normalized_shape, weight=None, eps=None, inplace=False)
torch_act.functional.rms_norm_(input, normalized_shape, weight=None, eps=None)
torch_act.functional.round(input, inplace=False, decimals=0, out=None)
torch_act.functional.round_(input, decimals=0)
torch_act.functional.rrelu(input, lower=0.125, upper=0.3333333333333333, training=False, inplace=False)
torch_act.functional.rrelu_(input, lower=0.125, upper=0.3333333333333333, training=False)
torch_act.functional.rsqrt(input, inplace=False, out=None)
torch_act.functional.rsqrt_(input)
torch_act.functional.selu(input, inplace=False)
torch_act.functional.selu_(input)
torch_act.functional.sigmoid(input, inplace=False, out=None)
torch_act.functional.sigmoid_(input)
torch_act.functional.sign(input, inplace=False, out=None)
torch_act.functional.sign_(input)
torch_act.functional.silu(input, inplace=False)
torch_act.functional.silu_(input)
torch_act.functional.sin(input, inplace=False, out=None)
torch_act.functional.sin_(input)
torch_act.functional.softmax(input, dim=None, _stacklevel=3, dtype=None, inplace=False, out=None)
torch_act.functional.softmax_(input, dim)
torch_act.functional.softmin(input, dim=None, _stacklevel=3, dtype=None, inplace=False, out=None)
torch_act.functional.softmin_(input, dim)
torch_act.functional.softplus(input, beta=1.0, threshold=20.0, inplace=False, out=None)
torch_act.functional.softplus_(input, beta=1.0, threshold=20.0)
torch_act.functional.softshrink(input, lambd=0.5, inplace=False, out=None)
torch_act.functional.softshrink_(input, lambd=0.5)
torch_act.functional.softsign(input, inplace=False)
torch_act.functional.softsign_(input)
torch_act.functional.sqrt(input, inplace=False, out=None)
torch_act.functional.sqrt_(input)
torch_act.functional.square(input, inplace=False, out=None)
torch_act.functional.square_(input)
torch_act.functional.squared_relu(input, inplace=False)
torch_act.functional.squared_relu_(input)
torch_act.functional.swiglu(gate, up)
torch_act.functional.swish(input, alpha=1.0, inplace=False)
torch_act.functional.swish_(input, alpha=1.0)
torch_act.functional.tanh(input, inplace=False, out=None)
torch_act.functional.tanh_(input)
torch_act.functional.tanhshrink(input, inplace=False)
torch_act.functional.tanhshrink_(input)
torch_act.functional.threshold(input, threshold, value, inplace=False, out=None)
torch_act.functional.threshold_(input, threshold, value)
torch_act.is_enabled()
torch_act.isa()
torch_act.kernel_name(function, dtype)
torch_act.new_optimized_module(cls, marker, training)
torch_act.nn.Abs(inplace=False)
torch_act.nn.Affine(scale=1.0, shift=0.0, inplace=False)
torch_act.nn.CELU(alpha=1.0, inplace=False)
torch_act.nn.Ceil(inplace=False)
torch_act.nn.Cos(inplace=False)
torch_act.nn.ELU(alpha=1.0, inplace=False)
torch_act.nn.Erf(inplace=False)
torch_act.nn.Exp(inplace=False)
torch_act.nn.Expm1(inplace=False)
torch_act.nn.Floor(inplace=False)
torch_act.nn.GEGLU(approximate='none')
torch_act.nn.GELU(approximate='none', inplace=False)
torch_act.nn.GLU(dim=-1)
torch_act.nn.GroupNorm(num_groups, num_channels, eps=1e-05, affine=True, device=None, dtype=None, inplace=False, bias=True)
torch_act.nn.Hardshrink(lambd=0.5, inplace=False)
torch_act.nn.Hardsigmoid(inplace=False)
torch_act.nn.Hardswish(inplace=False)
torch_act.nn.Hardtanh(min_val=-1.0, max_val=1.0, inplace=False, min_value=None, max_value=None)
torch_act.nn.LayerNorm(normalized_shape, eps=1e-05, elementwise_affine=True, bias=True, device=None, dtype=None, inplace=False)
torch_act.nn.LeakyReLU(negative_slope=0.01, inplace=False)
torch_act.nn.Log(inplace=False)
torch_act.nn.Log10(inplace=False)
torch_act.nn.Log1p(inplace=False)
torch_act.nn.Log2(inplace=False)
torch_act.nn.LogSigmoid(inplace=False)
torch_act.nn.LogSoftmax(dim=None, inplace=False)
torch_act.nn.Mish(inplace=False)
torch_act.nn.PReLU(num_parameters=1, init=0.25, device=None, dtype=None, inplace=False)
torch_act.nn.Pow(exponent, inplace=False)
torch_act.nn.QuickGELU(inplace=False)
torch_act.nn.RMSNorm(normalized_shape, eps=None, elementwise_affine=True, device=None, dtype=None, inplace=False)
torch_act.nn.RReLU(lower=0.125, upper=0.3333333333333333, inplace=False)
torch_act.nn.ReGLU(*args, **kwargs)
torch_act.nn.ReLU(inplace=False)
torch_act.nn.ReLU6(inplace=False)
torch_act.nn.Round(inplace=False)
torch_act.nn.Rsqrt(inplace=False)
torch_act.nn.SELU(inplace=False)
torch_act.nn.SiLU(inplace=False)
torch_act.nn.Sigmoid(inplace=False)
torch_act.nn.Sign(inplace=False)
torch_act.nn.Sin(inplace=False)
torch_act.nn.Softmax(dim=None, inplace=False)
torch_act.nn.Softmax2d(inplace=False)
torch_act.nn.Softmin(dim=None, inplace=False)
torch_act.nn.Softplus(beta=1.0, threshold=20.0, inplace=False)
torch_act.nn.Softshrink(lambd=0.5, inplace=False)
torch_act.nn.Softsign(inplace=False)
torch_act.nn.Sqrt(inplace=False)
torch_act.nn.Square(inplace=False)
torch_act.nn.SquaredReLU(inplace=False)
torch_act.nn.SwiGLU(*args, **kwargs)
torch_act.nn.Swish(alpha=1.0, inplace=False)
torch_act.nn.Tanh(inplace=False)
torch_act.nn.Tanhshrink(inplace=False)
torch_act.nn.Threshold(threshold, value, inplace=False)
torch_act.optimize(model, fuse=True, training=False)
torch_act.post_ops.Add(constant=None)
torch_act.post_ops.Chain(*steps)
torch_act.post_ops.Div(constant=None)
torch_act.post_ops.Eq(constant=None)
torch_act.post_ops.Ge(constant=None)
torch_act.post_ops.Gt(constant=None)
torch_act.post_ops.Le(constant=None)
torch_act.post_ops.Lt(constant=None)
torch_act.post_ops.Max(constant=None)
torch_act.post_ops.Min(constant=None)
torch_act.post_ops.Mul(constant=None)
torch_act.post_ops.Ne(constant=None)
torch_act.post_ops.Sub(constant=None)
torch_act.post_ops.Sum(scale=1.0, zero_point=0)
torch_act.post_ops.Where()
torch_act.profile(model, *inputs, **keywords)
torch_act.quantized.Abs(scale, zero_point, inplace=False)
torch_act.quantized.Affine(scale, zero_point, factor=1.0, shift=0.0, inplace=False)
torch_act.quantized.CELU(scale, zero_point, alpha=1.0, inplace=False)
torch_act.quantized.Ceil(scale, zero_point, inplace=False)
torch_act.quantized.Cos(scale, zero_point, inplace=False)
torch_act.quantized.ELU(scale, zero_point, alpha=1.0, inplace=False)
torch_act.quantized.Erf(scale, zero_point, inplace=False)
torch_act.quantized.Exp(scale, zero_point, inplace=False)
torch_act.quantized.Expm1(scale, zero_point, inplace=False)
torch_act.quantized.Floor(scale, zero_point, inplace=False)
torch_act.quantized.GELU(scale, zero_point, approximate='none', inplace=False)
torch_act.quantized.Hardshrink(scale, zero_point, lambd=0.5, inplace=False)
torch_act.quantized.Hardsigmoid(scale, zero_point, inplace=False)
torch_act.quantized.Hardswish(scale, zero_point, device=None, dtype=None, inplace=False)
torch_act.quantized.Hardtanh(scale, zero_point, min_val=-1.0, max_val=1.0, inplace=False)
torch_act.quantized.LeakyReLU(scale, zero_point, negative_slope=0.01, inplace=False, device=None, dtype=None)
torch_act.quantized.Log(scale, zero_point, inplace=False)
torch_act.quantized.Log10(scale, zero_point, inplace=False)
torch_act.quantized.Log1p(scale, zero_point, inplace=False)
torch_act.quantized.Log2(scale, zero_point, inplace=False)
torch_act.quantized.LogSigmoid(scale, zero_point, inplace=False)
torch_act.quantized.Mish(scale, zero_point, inplace=False)
torch_act.quantized.PReLU(output_scale, output_zero_point, num_parameters=1, inplace=False)
torch_act.quantized.Pow(scale, zero_point, exponent, inplace=False)
torch_act.quantized.QuickGELU(scale, zero_point, inplace=False)
torch_act.quantized.RReLU(scale, zero_point, lower=0.125, upper=0.3333333333333333, inplace=False)
torch_act.quantized.ReLU(scale, zero_point, inplace=False)
torch_act.quantized.ReLU6(inplace=False)
torch_act.quantized.Round(scale, zero_point, inplace=False)
torch_act.quantized.Rsqrt(scale, zero_point, inplace=False)
torch_act.quantized.SELU(scale, zero_point, inplace=False)
torch_act.quantized.SiLU(scale, zero_point, inplace=False)
torch_act.quantized.Sigmoid(output_scale, output_zero_point, inplace=False)
torch_act.quantized.Sign(scale, zero_point, inplace=False)
torch_act.quantized.Sin(scale, zero_point, inplace=False)
torch_act.quantized.Softmax(dim=None, scale=None, zero_point=None, inplace=False)
torch_act.quantized.Softplus(scale, zero_point, beta=1.0, threshold=20.0, inplace=False)
torch_act.quantized.Softshrink(scale, zero_point, lambd=0.5, inplace=False)
torch_act.quantized.Softsign(scale, zero_point, inplace=False)
torch_act.quantized.Sqrt(scale, zero_point, inplace=False)
torch_act.quantized.Square(scale, zero_point, inplace=False)
torch_act.quantized.SquaredReLU(scale, zero_point, inplace=False)
torch_act.quantized.Swish(scale, zero_point, alpha=1.0, inplace=False)
torch_act.quantized.Tanh(scale, zero_point, inplace=False)
torch_act.quantized.Tanhshrink(scale, zero_point, inplace=False)
torch_act.quantized.Threshold(scale, zero_point, threshold, value, inplace=False)
torch_act.quantized.abs(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.affine(input, scale=1.0, shift=0.0, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.ceil(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.celu(input, alpha=1.0, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.cos(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.elu(input, alpha=1.0, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.erf(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.exp(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.expm1(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.floor(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.gelu(input, approximate='none', input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.hardshrink(input, lambd=0.5, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.hardsigmoid(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.hardswish(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.hardtanh(input, min_val=-1.0, max_val=1.0, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.identity(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.leaky_relu(input, negative_slope=0.01, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.log(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.log10(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.log1p(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.log2(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.logsigmoid(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.mish(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.module_mapping()
torch_act.quantized.observed_types()
torch_act.quantized.pow(input, exponent, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.prelu(input, weight, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.quick_gelu(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.relu(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.relu6(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.round(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.rrelu(input, lower=0.125, upper=0.3333333333333333, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.rsqrt(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.selu(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.sigmoid(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.sign(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.silu(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.sin(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.softmax(input, dim, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.softplus(input, beta=1.0, threshold=20.0, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.softshrink(input, lambd=0.5, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.softsign(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.sqrt(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.square(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.squared_relu(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.swish(input, alpha=1.0, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.tanh(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.tanhshrink(input, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.quantized.threshold(input, threshold, value, input_scale=None, input_zero_point=None, output_scale=None, output_zero_point=None, output_min=None, output_max=None, output_dtype=None, inplace=False, out=None)
torch_act.restore(model)
torch_act.set_native_autograd(enabled)
torch_act.stats(reset=False)
torch_act.summary(model)""",
    )
