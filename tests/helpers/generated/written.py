"""Seeded functions as people write them, with views, writes, loops and calls that we have no kernel for."""

import torch

import torch_act

HEADER = """\
import math
import numpy as np
import torch
import torch.nn.functional as F

GAIN, LOG = 1.5, []

def opaque(x):
    with torch.enable_grad():
        return x.flip(-1) if x.dim() else x

def meddle(x):
    global GAIN
    GAIN = -GAIN
    LOG.append(x.clone())
    return x.mul_(0.5) if x.is_floating_point() and len(LOG) % 2 else x

def helper(a, b, scale=2):
    return a * scale - b, a + b
"""
NUMBERS = ["0.5", "2", "-1.25", "k", "GAIN", "np.sqrt(4)", "np.float32(3)", "True", "x.shape[-1]", "step"]
# Each is exact, so that any result which differs from stock's is wrong.
UNARY = ["-{a}", "{a}.abs()", "{a}.sign()", "torch.floor({a})", "{a}.ceil()", "F.relu({a})", "{a}.round()", "+{a}"]
UNARY += [
    "{a}.clone()",
    "torch.zeros_like({a})",
    "torch.full_like({a}, {n})",
    "{a}.clamp(min={n})",
    "{a}.clamp(-1, {n})",
]
CASTS = ["{a}.float()", "{a}.double()", "{a}.half()", "{a}.to(torch.bfloat16)", "{a}.to(dtype={b}.dtype)", "{a}.bool()"]
CASTS += [
    "{a}.type_as({b})",
    "{a}.to({b})",
    "{a}.type(torch.float32)",
    "{a}.to(x.device, x.dtype, copy=True)",
    "{a}.long()",
]
BINARY = [
    "{a} + {b}",
    "{a} - {b}",
    "{a} * {b}",
    "{a} * {n}",
    "{n} - {a}",
    "{n} + {a}",
    "{a} / 4",
    "{a} % 2",
    "{a} > {b}",
]
BINARY += [
    "torch.maximum({a}, {b})",
    "torch.where({b} < {n}, {a}, {c})",
    "{a}.masked_fill({b} >= 1, {n})",
    "{n} <= {a}",
]
BINARY += ["({a} > 0) & ~({b} > 1)", "torch.add({a}, {b}, alpha=2)", "{a}.sub({b}, alpha=k)", "{a}.lerp({b}, 0.5)"]
BINARY += ["torch.addcmul({a}, {b}, {c}, value=-2)", "{a}.clamp({b}, {c})", "torch.rsub({a}, {b})"]
VIEWS = ["{a}[:]", "{a}.detach()", "{a}[..., :1]", "{a}[0]", "{a}[None]", "{a}.mT", "{a}.contiguous()", "{a}.data"]
VIEWS += [
    "{a}.reshape(-1).view({a}.shape)",
    "{a}.expand_as({b})",
    "{a}.unbind(-1)[-1].unsqueeze(-1)",
    "{a}[..., half : half + 1]",
]
OTHERS = [
    "{a}.amax(-1, keepdim=True)",
    "{a}.max()",
    "torch.cat({a}.chunk(2, -1)[::-1], -1)",
    "{a}.roll(1)",
    "opaque({a})",
]
OTHERS += ["meddle({a})", "{a}.trunc()", "helper({a}, {b})[1]", "sum(each * 2 for each in ({a}, {b}))", "{a} // 2"]
WRITES = [
    "{a} += {b}",
    "{a} *= {n}",
    "{a}.sub_({b}, alpha=2)",
    "{a}.clamp_(max={n})",
    "{a}.mul_(0.5).add_({b})",
    "{a}.zero_()",
]
WRITES += ["{a}.copy_({b})", "F.relu({a}, inplace=True)", "{a}[..., 0] = {n}", "{a}[..., :half] -= 1", "{a}.neg_()"]
WRITES += [
    "{a}.addcmul_({b}, {c})",
    "{a}.masked_fill_({b} > 0, {n})",
    "torch.add({b}, {c}, out={a})",
    "{a}.lerp_({b}, 0.25)",
]
STATEMENTS = [
    "{a}, {b} = helper({a}, {b}, scale=k)",
    "{a}, {b} = {c}.chunk(2, -1)",
    "assert {a}.shape[-1] > 1",
    "{a}, {b} = {b}, {a}",
]
STATEMENTS += ["if {a}.dim() < 2:\n    raise ValueError('flat')", "assert ({a} < 90).all(), 'large'"]
BLOCKS = [
    "for _ in range(2):",
    "for {a} in ({b}, {c}):",
    "if {a}.dtype == torch.float32:",
    "if {a}.shape[-1] == x.size(-1):",
]
BLOCKS += ["if k > 1 and not x.is_cuda:"]


def write(rng):
    names = ["x", "y", "z"]

    def fill(template):
        a, b, c = (rng.choice([*names, names[-1]]) for _ in range(3))
        return template.format(a=a, b=b, c=c, n=rng.choice(NUMBERS))

    def expression():
        return fill(rng.choice(rng.choice([UNARY, CASTS, VIEWS, OTHERS, *[BINARY] * 5])))

    lines = ["half = x.shape[-1] // 2"]
    for index in range(rng.randint(1, 9)):
        if (choice := rng.random()) < 0.6:
            lines.append(f"v{index} = {expression()}")
            names.append(f"v{index}")
        elif choice < 0.9:
            lines += fill(rng.choice(WRITES if choice < 0.82 else STATEMENTS)).splitlines()
        else:
            lines += [
                fill(rng.choice(BLOCKS)),
                "    " + rng.choice([fill(rng.choice(WRITES)), f"{names[-1]} = {expression()}"]),
            ]
    results = rng.choice(
        ["", names[-1], names[-1], f"{names[-1]}, {rng.choice(names)}", f"[{expression()}, {names[-1]}], k"]
    )
    return HEADER + "\n    ".join(["def formula(x, y, z, k, step):", *lines, f"return {results}\n"])


def tensor_for(rng, shape, dtype, values=lambda shape: 2 * torch.randn(shape)):
    """It broadcasts to `shape`, in any layout."""
    own = [size if rng.random() < 0.75 else 1 for size in shape][rng.choice([0, 0, 0, 1, len(shape)]) :]
    order = rng.sample(range(len(own)), len(own)) if rng.random() < 0.4 else list(range(len(own)))
    gaps = 2 if rng.random() < 0.15 else 1
    base = values([own[dim] for dim in order] + [gaps]).to(dtype)[..., 0]
    view = base.permute([order.index(dim) for dim in range(len(own))])
    return view.expand(shape) if rng.random() < 0.15 else view


def arguments_for(rng, dtypes):
    """The same for the same state of `rng`. Their values are small quarters, on which little rounds."""
    generator = torch.Generator().manual_seed(rng.getrandbits(32))

    def quarters(shape):
        return torch.randint(-8, 9, shape, generator=generator) / 4

    shape = rng.choice([(4, 4), (3, 2, 70), (2, 6, 6), (5, 130)])
    x = quarters([*shape[:-1], shape[-1] + 2]).to(dtypes[0])
    x, shifted = (x[..., 1:-1], x[..., 2:]) if rng.random() < 0.3 else [x[..., 2:].contiguous()] * 2
    y, z = (rng.choice([tensor_for(rng, shape, dtype, quarters), quarters(shape).to(dtype)]) for dtype in dtypes[1:])
    y = rng.choice([y] * 8 + [x, shifted, x[0], x.view_as(x), quarters([3])])
    return (
        x,
        y,
        z,
        rng.choice([3, 0.75, 2]),
        torch.tensor(2, dtype=rng.choice([torch.int64, torch.float64, torch.float32])),
    )


def load(source, path, **names):
    """Its `formula`, as written and decorated."""
    path.write_text(source)
    exec(compile(source, path, "exec"), names := {"torch": torch, **names})
    return names["formula"], torch_act.elementwise(names["formula"])
