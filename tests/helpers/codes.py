"""The float64 rule for quantized results."""

import pytest
import torch

CODE_DTYPES = [torch.uint8, torch.int8, torch.int16]
QUANTIZED = {torch.uint8: torch.quint8, torch.int8: torch.qint8, torch.int32: torch.qint32}
every_code_dtype = pytest.mark.parametrize("dtype", CODE_DTYPES, ids=str)


def every_code(dtype):
    return torch.arange(torch.iinfo(dtype).min, torch.iinfo(dtype).max + 1).to(dtype)


def random_codes(dtype, *shape):
    return torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max + 1, shape, dtype=dtype)


def decode(codes, scale, zero_point):
    return (codes.double() - zero_point) * scale


def encode(values, scale, zero_point, dtype, low=None, high=None):
    info = torch.iinfo(dtype)
    # A tensor divisor, since torch may turn division by a number into a multiplication.
    codes = (values / torch.full_like(values, scale)).round().nan_to_num(0) + zero_point
    return codes.clamp(info.min if low is None else low, info.max if high is None else high).to(dtype)


def as_quantized(codes, scale, zero_point):
    return torch._make_per_tensor_quantized_tensor(codes, scale, zero_point)


def described(tensor):
    return tensor.int_repr().tolist(), tensor.q_scale(), tensor.q_zero_point(), tensor.dtype
