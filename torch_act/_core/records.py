"""The catalog: every operator, once. `make generate` writes their Python and C++ forms, and all tools read it."""

from torch_act._core.record import Aten, Record, backward, both_passes, callers, forward


def _math(name: str, layer: str, doc: str, backward_in_cpp: str | None = None) -> Record:
    """One that torch has under the same name, without parameters."""
    return Record(
        name,
        layer,
        doc,
        f"torch.{name}(x)",
        stock_in_place=f"x.{name}_()",
        stock_out=f"torch.{name}",
        backward_in_cpp=backward_in_cpp,
        is_math=True,
    )


_PIECEWISE_LINEAR = [
    Record(
        "relu",
        "ReLU",
        "max(x, 0).",
        "F.relu(x, inplace)",
        namesake=True,
        takes_codes=True,
        backward_in_cpp="at::threshold_backward(grad, y, 0)",
        aten=(Aten("relu relu_"), callers("relu_out"), backward("threshold", "threshold_backward")),
    ),
    Record(
        "relu6",
        "ReLU6",
        "x, clamped to [0, 6].",
        "F.relu6(x, inplace)",
        namesake=True,
        takes_codes=True,
        strides="kPreserved",
        backward_in_cpp="at::hardtanh_backward(grad, y, 0, 6)",
    ),
    Record(
        "hardtanh",
        "Hardtanh",
        "x, clamped to [min_val, max_val].",
        "F.hardtanh(x, min_val, max_val, inplace)",
        namesake=True,
        takes_codes=True,
        strides="kPreserved",
        aten=both_passes("hardtanh", "hardtanh"),
    ),
    Record(
        "leaky_relu",
        "LeakyReLU",
        "x where x > 0, else negative_slope·x.",
        "F.leaky_relu(x, negative_slope, inplace)",
        namesake=True,
        takes_codes=True,
        backward_in_cpp="at::leaky_relu_backward(grad, y, p[0], /*self_is_result=*/true)",
        aten=(forward("leaky_relu"), backward("leaky_relu", "leaky_relu_backward")),
    ),
    Record(
        "rrelu",
        "RReLU",
        "x where x > 0, else x·(lower + upper) / 2.",
        "F.rrelu(x, lower, upper, False, inplace)",
        namesake=True,
        in_cpp="at::leaky_relu(x, mean_of(p)).contiguous()",
        strides="kContiguous",
        backward_in_cpp="at::leaky_relu_backward(grad, y, mean_of(p), /*self_is_result=*/true)",
        aten=(callers("rrelu_with_noise rrelu_with_noise_"),),
    ),
    Record(
        "threshold",
        "Threshold",
        "x where x > threshold, else value.",
        "F.threshold(x, threshold, value, inplace)",
        namesake=True,
        takes_codes=True,
        stock_out="torch.threshold",
        aten=(forward("threshold"),),
    ),
    Record(
        "hardshrink",
        "Hardshrink",
        "x where |x| > lambd, else 0.",
        "F.hardshrink(x, lambd)",
        namesake=True,
        stock_out="F.hardshrink",
        aten=(Aten("hardshrink hardshrink_out", "shrink", "kSameBits"), backward("hardshrink", "shrink")),
    ),
    Record(
        "softshrink",
        "Softshrink",
        "x, moved toward 0 by lambd and no further than 0.",
        "F.softshrink(x, lambd)",
        namesake=True,
        stock_out="F.softshrink",
        aten=(Aten("softshrink softshrink_out", "shrink", "kSameBits"), backward("softshrink", "shrink")),
    ),
]

_HARD_GATES = [
    Record(
        "hardsigmoid",
        "Hardsigmoid",
        "(x + 3) / 6, clamped to [0, 1].",
        "F.hardsigmoid(x, inplace)",
        namesake=True,
        takes_codes=True,
        aten=both_passes("hardsigmoid"),
    ),
    Record(
        "hardswish",
        "Hardswish",
        "x·hardsigmoid(x).",
        "F.hardswish(x, inplace)",
        namesake=True,
        aten=both_passes("hardswish"),
    ),
]

_LOGISTIC = [
    Record(
        "sigmoid",
        "Sigmoid",
        "σ(x) = 1 / (1 + e^-x).",
        "torch.sigmoid(x)",
        stock_in_place="x.sigmoid_()",
        namesake=True,
        takes_codes=True,
        stock_out="torch.sigmoid",
        backward_in_cpp="grad * (y - y * y)",
        aten=(forward("sigmoid"), backward("sigmoid", "from_output")),
    ),
    Record(
        "logsigmoid",
        "LogSigmoid",
        "log(σ(x)).",
        "F.logsigmoid(x)",
        namesake=True,
        stock_out="F.logsigmoid",
        in_cpp="at::log_sigmoid(x)",
        strides="kContiguous",
        beats_inductor="always",
        # Its inner operator has a second result, which only stock's backward needs.
        aten=(Aten("log_sigmoid log_sigmoid_out", kind="kComposite"),),
    ),
    # Under Inductor it gains less than a conv net loses when it parts from its BatchNorm.
    Record("silu", "SiLU", "x·σ(x).", "F.silu(x, inplace)", namesake=True, aten=both_passes("silu")),
    Record(
        "swish",
        "Swish",
        "x·σ(alpha·x).",
        "x * torch.sigmoid(x * alpha)",
        takes_tensors=True,
        in_cpp="x * (x * p[0]).sigmoid()",
    ),
    Record(
        "quick_gelu", "QuickGELU", "x·σ(1.702·x).", "x * torch.sigmoid(x * 1.702)", in_cpp="x * (x * 1.702).sigmoid()"
    ),
    Record(
        "softplus",
        "Softplus",
        "log(1 + e^(beta·x)) / beta, or x where beta·x > threshold.",
        "F.softplus(x, beta, threshold)",
        namesake=True,
        stock_out="F.softplus",
        beats_inductor="always",
        aten=both_passes("softplus", in_place=False),
    ),
    Record(
        "mish",
        "Mish",
        "x·tanh(softplus(x)).",
        "F.mish(x, inplace)",
        namesake=True,
        beats_inductor="always",
        aten=both_passes("mish"),
    ),
]

_SATURATING = [
    Record(
        "tanh",
        "Tanh",
        "The hyperbolic tangent.",
        "torch.tanh(x)",
        stock_in_place="x.tanh_()",
        namesake=True,
        takes_codes=True,
        stock_out="torch.tanh",
        backward_in_cpp="grad * (1 - y * y)",
        beats_inductor="in float32",
        aten=(forward("tanh"), backward("tanh", "from_output")),
    ),
    Record(
        "tanhshrink",
        "Tanhshrink",
        "x - tanh(x).",
        "F.tanhshrink(x)",
        namesake=True,
        in_cpp="x - x.tanh()",
        beats_inductor="in float32",
    ),
    Record("softsign", "Softsign", "x / (1 + |x|).", "F.softsign(x)", namesake=True, in_cpp="x / (x.abs() + 1)"),
]

_GAUSSIAN = [
    Record(
        "gelu",
        "GELU",
        'x·Φ(x), where Φ is the normal distribution function or, with "tanh", its usual approximation.',
        "F.gelu(x, approximate=approximate)",
        namesake=True,
        takes_codes=True,
        stock_out="F.gelu",
        in_cpp='at::gelu(x, p[0].equal(0) ? "none" : "tanh")',
        beats_inductor="in float32",
        aten=both_passes("gelu"),
    ),
    _math("erf", "Erf", "The error function."),
]

_EXPONENTIAL = [
    Record(
        "elu",
        "ELU",
        "x where x > 0, else alpha·(e^x - 1).",
        "F.elu(x, alpha, inplace)",
        namesake=True,
        backward_in_cpp="grad.where(y > 0, grad * (negative_part(y) + p[0]))",
        beats_inductor="in float32",
        aten=(forward("elu", "elu"), backward("elu", "elu_backward")),
    ),
    Record(
        "celu",
        "CELU",
        "x where x > 0, else alpha·(e^(x/alpha) - 1).",
        "F.celu(x, alpha, inplace)",
        namesake=True,
        backward_in_cpp="grad.where(y > 0, grad * (negative_part(y) / p[0] + 1))",
        beats_inductor="in float32",
        aten=(callers("celu celu_ celu_out"),),
    ),
    Record(
        "selu",
        "SELU",
        "1.0507·elu(x, 1.6733).",
        "F.selu(x, inplace)",
        namesake=True,
        beats_inductor="in float32",
        backward_in_cpp="grad * (negative_part(y) + 1.7580993408473768).masked_fill(y > 0, 1.0507009873554805)",
    ),
]

_PLAIN = [
    Record(
        "identity",
        None,
        "A copy of x.",
        "x.clone()",
        stock_in_place="x",
        in_cpp="x.clone()",
        strides="kPreserved",
        is_math=True,
    ),
    Record(
        "affine",
        "Affine",
        "scale·x + shift.",
        "x * scale + shift",
        stock_in_place="x.mul_(scale).add_(shift)",
        takes_tensors=True,
        in_cpp="(x * p[0]) + p[1]",
        strides="kPreserved",
        is_math=True,
    ),
    _math("abs", "Abs", "|x|."),
    _math("exp", "Exp", "e^x.", backward_in_cpp="grad * y"),
    _math("expm1", "Expm1", "e^x - 1.", backward_in_cpp="grad * (y + 1)"),
    _math("log", "Log", "The natural logarithm."),
    _math("log1p", "Log1p", "log(1 + x)."),
    _math("log2", "Log2", "The logarithm to base 2."),
    _math("log10", "Log10", "The logarithm to base 10."),
    _math("floor", "Floor", "The largest integer that is not above x."),
    _math("ceil", "Ceil", "The least integer that is not below x."),
    _math("sign", "Sign", "1, -1 or 0. As in PyTorch, it is 0 for NaN."),
    Record(
        "round",
        "Round",
        "The nearest integer, with ties to even.",
        "torch.round(x)",
        stock_in_place="x.round_()",
        is_math=True,
    ),
]

_POWERS = [
    _math("square", "Square", "x²."),
    # The backward of relu reads its output, so x need not be cloned before it is overwritten.
    Record(
        "squared_relu",
        "SquaredReLU",
        "max(x, 0)².",
        "deliver(x, torch.square(F.relu(x)), inplace)",
        in_cpp="x.relu().square()",
    ),
    _math("sqrt", "Sqrt", "√x.", backward_in_cpp="grad / (2 * y)"),
    _math("rsqrt", "Rsqrt", "1 / √x.", backward_in_cpp="grad * (-0.5 * y.pow(3))"),
    Record(
        "pow",
        "Pow",
        "x^exponent.",
        "torch.pow(x, exponent)",
        stock_in_place="x.pow_(exponent)",
        stock_out="torch.pow",
        takes_tensors=True,
        is_math=True,
        # With an integer exponent, an integer tensor would wrap around.
        in_cpp="x.pow(p[0].toDouble())",
    ),
]

# The functions of one element.
FAMILIES = {
    "piecewise linear": _PIECEWISE_LINEAR,
    "hard gates": _HARD_GATES,
    "logistic": _LOGISTIC,
    "saturating": _SATURATING,
    "Gaussian": _GAUSSIAN,
    "exponential": _EXPONENTIAL,
    "plain": _PLAIN,
    "powers": _POWERS,
    "periodic": [_math("sin", "Sin", "The sine."), _math("cos", "Cos", "The cosine.")],
}

_SHAPE = "normalized_shape: int | list[int] | torch.Size"

# The functions of a row. Their parameters are those of their schemas.
ROWS = [
    Record(
        "softmax",
        "Softmax",
        "e^x / Σ e^x along `dim`.",
        "F.softmax(x, dim, _stacklevel + 1, dtype)",
        namesake=True,
        stock_out="torch.softmax(x, along, dtype, out=out)",
        aten=(Aten("_softmax _softmax_out", "softmax", least_values=20), callers("softmax_int_out _safe_softmax")),
    ),
    Record(
        "log_softmax",
        "LogSoftmax",
        "x - log(Σ e^x) along `dim`.",
        "F.log_softmax(x, dim, _stacklevel + 1, dtype)",
        namesake=True,
        stock_out="torch.log_softmax(x, along, dtype, out=out)",
        aten=(Aten("_log_softmax _log_softmax_out", "softmax", least_values=20), callers("log_softmax_int_out")),
    ),
    Record(
        "softmin",
        "Softmin",
        "softmax(-x) along `dim`.",
        "F.softmin(x, dim, _stacklevel + 1, dtype)",
        namesake=True,
        stock_out="torch.softmax(-x, along, dtype, out=out)",
    ),
    Record(
        "rms_norm",
        "RMSNorm",
        "x / √(mean(x²) + eps)·weight, where the mean is over the last dimensions, of `normalized_shape`.",
        "F.rms_norm(source(x, inplace), normalized_shape, weight, eps)",
        namesake=True,
        layer_parameters=f"{_SHAPE}, eps: float | None = None, elementwise_affine: bool = True",
        aten=(Aten("rms_norm", "rms_norm", "kComposite", "kInference"),),
    ),
    Record(
        "layer_norm",
        "LayerNorm",
        "(x - mean) / √(variance + eps)·weight + bias, over the last dimensions, of `normalized_shape`.",
        "F.layer_norm(source(x, inplace), normalized_shape, weight, bias, eps)",
        namesake=True,
        layer_parameters=f"{_SHAPE}, eps: float = 1e-5, elementwise_affine: bool = True, bias: bool = True",
        aten=(Aten("layer_norm", "layer_norm", "kComposite", "kInference"),),
    ),
    Record(
        "group_norm",
        "GroupNorm",
        "(x - mean) / √(variance + eps)·weight + bias, over each of a sample's `num_groups` groups of channels.",
        "F.group_norm(source(x, inplace), num_groups, weight, bias, eps)",
        namesake=True,
        aten=(Aten("group_norm", "layer_norm", "kComposite", "kInference"),),
    ),
]

# The operators of several tensors. Their Python forms are written by hand.
OTHERS = [
    Record("prelu", "PReLU", namesake=True, aten=(Aten("_prelu_kernel", "prelu"),)),
    Record("swiglu", "SwiGLU", beats_inductor="always"),
    Record("geglu", "GEGLU", beats_inductor="always"),
    Record("reglu", "ReGLU"),
    Record("glu", "GLU", namesake=True, beats_inductor="always", aten=both_passes("glu", in_place=False)),
]

# Smaller operands cannot make the kLeastWork of csrc/ops/products/route.h.
_LEAST_OPERAND = 1 << 14
# Only `enable` calls these.
_PRIVATE = {
    "_batch_norm": [Aten("batch_norm", "batch_norm", "kComposite", "kInference", least_values=4096)],
    "_instance_norm": [Aten("instance_norm", "instance_norm", "kComposite", "kInference")],
    "_max_pool2d": [Aten("max_pool2d", "as_given", "kComposite", "kInference")],
    "_avg_pool2d": [Aten("avg_pool2d", scope="kInference", least_values=256)],
    "_matmul": [
        Aten(f"{name} {name}_out", name, scope="kProducts", least_values=_LEAST_OPERAND) for name in ("mm", "addmm")
    ],
    "_conv2d": [Aten("_slow_conv2d_forward", "conv2d", scope="kProducts", least_values=_LEAST_OPERAND)],
}
OTHERS += [Record(name, None, aten=tuple(rules)) for name, rules in _PRIVATE.items()]

RECORDS = {record.name: record for records in (*FAMILIES.values(), ROWS, OTHERS) for record in records}
