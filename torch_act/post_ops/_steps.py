"""The steps of a chain, besides activation layers. Each one's `forward` is its eager form."""

import torch
from torch import Tensor


class Binary(torch.nn.Module):
    """Combines the running value r with b: `constant` if that is given, else the chain's next operand."""

    constant: float | None

    def __init__(self, constant: float | None = None) -> None:
        super().__init__()
        self.constant = None if constant is None else float(constant)

    def extra_repr(self) -> str:
        return "" if self.constant is None else repr(self.constant)


class Add(Binary):
    """r + b."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return r + b


class Sub(Binary):
    """r - b."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return r - b


class Mul(Binary):
    """r·b."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return r * b


class Div(Binary):
    """r / b."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return r / b


class Min(Binary):
    """The lesser of r and b, or NaN if either is."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return torch.minimum(r, b)


class Max(Binary):
    """The greater of r and b, or NaN if either is."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return torch.maximum(r, b)


class Eq(Binary):
    """1 where r == b, else 0."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return (r == b).to(r.dtype)


class Ne(Binary):
    """1 where r != b, else 0."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return (r != b).to(r.dtype)


class Lt(Binary):
    """1 where r < b, else 0."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return (r < b).to(r.dtype)


class Le(Binary):
    """1 where r <= b, else 0."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return (r <= b).to(r.dtype)


class Gt(Binary):
    """1 where r > b, else 0."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return (r > b).to(r.dtype)


class Ge(Binary):
    """1 where r >= b, else 0."""

    def forward(self, r: Tensor, b: Tensor) -> Tensor:
        return (r >= b).to(r.dtype)


class Where(torch.nn.Module):
    """Takes two operands, a bool condition and b: r where the condition holds, else b."""

    def __init__(self) -> None:
        super().__init__()

    def forward(self, r: Tensor, condition: Tensor, b: Tensor) -> Tensor:
        return torch.where(condition, r, b)


class Sum(torch.nn.Module):
    """r + scale·(old - zero_point), where old is what the chain's `out` held before."""

    def __init__(self, scale: float = 1.0, zero_point: float = 0) -> None:
        super().__init__()
        self.scale = float(scale)
        self.zero_point = float(zero_point)

    def forward(self, r: Tensor, old: Tensor) -> Tensor:
        return r + (old - self.zero_point) * self.scale

    def extra_repr(self) -> str:
        return f"scale={self.scale}, zero_point={self.zero_point:g}"
