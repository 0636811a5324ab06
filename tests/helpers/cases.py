"""Functions with unusual parameters, and the calls that `enable` takes."""

import math

import torch
import torch.nn.functional as F
from reference import Case

INF = math.inf
OTHER_PARAMETERS = [
    *(Case("hardtanh", bounds) for bounds in [(-0.3, 2.7), (-INF, 0.1), (1, 1)]),
    *(Case("leaky_relu", (slope,)) for slope in [0, 0.75, -2.5, 1e30]),
    *(Case("threshold", pair) for pair in [(-0.1, 0.3), (0, -INF)]),
    *(Case("hardshrink", (lambd,)) for lambd in [0, 1.3, -1]),
    *(Case("softshrink", (lambd,)) for lambd in [0, 1.3]),
    *(Case("swish", (alpha,)) for alpha in [0, 1e-30, 2**-10, 0.1, 1.702, 3.7, -0.6, 2**20, 1e30]),
    *(Case("softplus", p) for p in [(1, 1), (1, 15), (1, 200), (2, 0), (2**-8, 20), (0.3, -4), (-1.7, 9), (1e-30, 20)]),
    *(Case("softplus", p) for p in [(100, INF), (2**20, 20), (1e30, 20)]),
    *(Case("elu", (alpha,)) for alpha in [0, 0.1, -1.9, 512, 1e30]),
    *(Case("celu", (alpha,)) for alpha in [2**-100, 0.3, 7.7, 512, -0.01, -3, 1e30]),
    *(Case("rrelu", bounds) for bounds in [(0.1, 0.1), (-3, 0.7), (0, 0)]),
    *(Case("pow", (p,)) for p in [1, 2, 3, 4, 7, 0.5, -0.5, -1, -2, -3, 0.7, 1e-20, -2.3, 63.9, -64, 65, 1e10]),
    *(Case("affine", pair) for pair in [(0, 2), (-1.1, 0.3), (3e38, -3e38)]),
]
PIECEWISE_LINEAR = {"relu", "relu6", "hardtanh", "leaky_relu", "rrelu", "threshold", "hardshrink", "softshrink"}

CALLS = {
    Case("relu"): F.relu,
    Case("relu6"): F.relu6,
    Case("hardtanh", (-0.5, 2.0)): lambda x: F.hardtanh(x, -0.5, 2.0),
    Case("leaky_relu", (0.25,)): lambda x: F.leaky_relu(x, 0.25),
    Case("threshold", (0.5, -2.0)): lambda x: F.threshold(x, 0.5, -2.0),
    Case("hardshrink"): F.hardshrink,
    Case("softshrink"): F.softshrink,
    Case("hardsigmoid"): F.hardsigmoid,
    Case("hardswish"): F.hardswish,
    Case("sigmoid"): torch.sigmoid,
    Case("logsigmoid"): F.logsigmoid,
    Case("silu"): F.silu,
    Case("softplus", (3.0,)): lambda x: F.softplus(x, 3.0),
    Case("mish"): F.mish,
    Case("tanh"): torch.tanh,
    Case("gelu"): F.gelu,
    Case("gelu", ("tanh",)): lambda x: F.gelu(x, approximate="tanh"),
    Case("elu", (0.5,)): lambda x: F.elu(x, 0.5),
    Case("celu", (0.75,)): lambda x: F.celu(x, 0.75),
    Case("selu"): F.selu,
}
