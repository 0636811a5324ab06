"""Chains of elementwise steps that run in one pass over memory.

>>> fused = Chain(Add(), torch_act.nn.GELU(), Mul(0.5), Sum())
>>> fused(x, [bias], out=total)  # total += gelu(x + bias) * 0.5
"""

from torch_act.post_ops._chain import Chain
from torch_act.post_ops._steps import Add, Div, Eq, Ge, Gt, Le, Lt, Max, Min, Mul, Ne, Sub, Sum, Where

__all__ = ["Add", "Chain", "Div", "Eq", "Ge", "Gt", "Le", "Lt", "Max", "Min", "Mul", "Ne", "Sub", "Sum", "Where"]
