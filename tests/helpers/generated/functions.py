"""Functions for the compile backend."""

from generated import formulas
from generated.text import block, chance, laid_out, mostly, program

NAMES = ["x", "y", "h", "u"]

# The backend leaves the other functions to Inductor, so they would test little.
REWRITTEN = ("silu", "gelu", "tanh_gelu", "mish", "softplus", "logsigmoid", "tanh", "tanhshrink", "elu")


def calls(function, inputs, mode):
    line = f"watch({function}, [{inputs}], {mode!r}"
    # Operators are also called while they are traced, which must not count as running them.
    return [f"{line}, count_operators=False)", f"{line})"]


def formula_program(rng):
    """One formula or near miss, alone or as a gate."""
    formula = formulas.spelling(rng, mostly(rng, REWRITTEN, tuple(formulas.SPELLINGS), probability=0.9))
    formula = formulas.near_miss(rng, formula) if chance(rng, 0.6) else formula
    result = rng.choice([formula, f"({formula}) * y", f"y * ({formula})"])
    dtype = mostly(rng, "float32", "float16", "bfloat16", "float64", probability=0.85)
    mode = mostly(rng, "no_grad", "grad", probability=0.85)
    steps = [
        "compiled = apply(function)",
        f"x = probe({rng.choice(formulas.SHAPES)}, dtype=torch.{dtype})",
        "y = torch.empty_like(x).uniform_(0.5, 1)",
        *calls(f"lambda x, y: compiled({laid_out(rng, 'x')}, {laid_out(rng, 'y')})", "x, y", mode),
    ]
    return program([block("def function(x, y):", f"return {result}")], steps)


def operand(rng, name):
    others = ["{}.t()", "{}.t()", "{}[:1]", "{}[:, :1]", "{}[0]", "{}[0].expand_as(y)", "{}.mean()", "{}.detach()"]
    others += ["{}.double()", "{}.bfloat16()", "{}.flip(0)", "({} @ y / 4)", "with_gaps({})"]
    return mostly(rng, "{}", *others, probability=0.6).format(name)


def activated(rng, argument):
    if not argument.isidentifier():
        plain = ["F.silu", "F.silu", "F.gelu", "F.gelu", "F.mish", "F.softplus", "F.logsigmoid", "torch.tanh", "F.elu"]
        return f"{rng.choice(plain)}({argument})"
    return "(" + formulas.X.sub(argument, formulas.spelling(rng, ("silu", "gelu", *REWRITTEN))) + ")"


def write(rng, v, w):
    return rng.choice(
        [
            *[f"{v} += {w}", f"{v}.mul_(0.5)", f"{v}[0] = 1", f"{v}[1:].add_(1)", f"{v}.t()[0].zero_()"],
            *[f"{v}.detach().neg_()", f"{v}.copy_({w})", f"torch._foreach_add_([{v}], 1)", f"{v}.__imul__(2)"],
            *[f"torch.ops.aten.mul_.Tensor({v}, {w})", f"torch.ops.aten.sub_({v}, 1)", f"torch.neg({w}, out={v})"],
            *[f"torch.tanh({w}, out={v})", f"torch.ops.aten.gelu.out({w}, out={v})", f"F.mish({v}, inplace=True)"],
            *[f"F.elu({v}, 0.5, True)", f"{v}.tanh_()", f"{v}.masked_fill_(first > 0, 2)"],
        ]
    )


def site(rng):
    v, w, t = rng.sample(NAMES, 3)
    source = rng.choice(NAMES)
    a, b = operand(rng, source), operand(rng, rng.choice(NAMES))
    between = rng.choice([write(rng, source, w), write(rng, source, w), write(rng, v, w), f"{t} = {v}"])
    return rng.choice(
        [
            f"{v} = {activated(rng, a)}",
            f"{v} = {activated(rng, a)} * {b}",
            f"{v} = {b} * {activated(rng, a)}",
            f"{v} = {activated(rng, f'{a} + {b}')}",
            f"{v} = {b} + {activated(rng, f'{a} + bias')}",
            f"{v} = torch.add({activated(rng, f'torch.add({a}, bias, alpha=2)')}, {b}, alpha={rng.choice([1, 3])})",
            f"{v} = {activated(rng, a)}\n{between}\n{w} = {v} {rng.choice('*+')} {b}",
            f"{v} = {a} + {b}\n{between}\n{w} = {activated(rng, v)}",
            f"{v} = torch.sigmoid({source})\n{between}\n{w} = {source} * {v} * {b}",
            f"{v} = {activated(rng, a)}\n{v} {rng.choice('*+')}= {w}",
            f"{v} += {w}\n{v} = {activated(rng, v)}",
            f"{v} = torch.tanh({a}, out=None)",
            f"{v} = {activated(rng, f'{w}.chunk(2, -1)[0]')} * {w}.chunk(2, -1)[1]\n{v} = torch.cat([{v}, -{v}], -1)",
            block("with torch.no_grad():", f"{v} = {activated(rng, a)}") + f"\n{w} = {v} * {b}",
        ]
    )


def statement(rng):
    v, w = rng.sample(NAMES, 2)
    return mostly(
        rng,
        site(rng),
        write(rng, v, w),
        f"{v} = {rng.choice([w, f'{w}.t()', f'{w}[:]'])}",
        block("for _ in range(2):", site(rng)),
        block(f"if {rng.choice([f'{v} is {w}', f'{v}.is_contiguous()', f'{v}.dtype == {w}.dtype'])}:", site(rng)),
        block("with torch.no_grad():", site(rng)),
        probability=0.65,
    )


def function_program(rng):
    """Sites among writes, views, broadcasts and casts."""
    lines = [statement(rng) for _ in range(rng.randint(1, 3))]
    assigned = [line.split()[0] for line in "\n".join(lines).splitlines() if line.split()[0] in NAMES]
    # A value that is also returned cannot be fused away, so mostly return few.
    results = [*assigned[-1:], *rng.sample(NAMES, rng.choice([1, 1, 2]))]
    results[0] = mostly(rng, "{}", "{}.t().view(-1)", "{}.view(-1)", probability=0.9).format(results[0])
    function = block(
        "def function(x, y, bias):", "first, h, u = x.clone(), x - y, y * 0.5", *lines, f"return {', '.join(results)}"
    )
    dtype = mostly(rng, "float32", "bfloat16", probability=0.9)
    call = f"lambda x, y, bias: compiled({laid_out(rng, 'x')}, {mostly(rng, laid_out(rng, 'y'), 'x')}, bias)"
    mode = mostly(rng, "no_grad", "grad", "grad", "inference")
    steps = ["compiled = apply(function)", f"make = partial(sample, dtype=torch.{dtype})"]
    # A second size makes Dynamo compile again, with symbolic shapes.
    for n in mostly(rng, [6], [6, 4], probability=0.93):
        steps += calls(call, f"make({n}, {n}), make({n}, {n}), make({n})", mode)
    return program([function], steps)
