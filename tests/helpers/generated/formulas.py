"""True spellings of each activation, their near misses, and layers that compute them."""

import re

from generated.text import COPIES, block, chance, laid_out, mostly, program

SPELLINGS = {
    "relu": ["F.relu(x)", "x.clamp(min=0)", "torch.where(x > 0, x, 0.0)", "0.5 * (x + x.abs())", "x * (x > 0)"],
    "relu6": ["F.relu6(x)", "x.clamp(0, 6)", "F.relu(x).clamp(max=6.0)", "F.hardtanh(x, 0.0, 6.0)"],
    "leaky_relu": ["F.leaky_relu(x, 0.1)", "torch.maximum(x, 0.1 * x)", "F.relu(x) - 0.2 * F.relu(-x)"],
    "squared_relu": ["torch.square(F.relu(x))", "F.relu(x) ** 2", "x.relu() * x.relu()"],
    "hardsigmoid": ["F.hardsigmoid(x)", "F.relu6(x + 3.0) / 6.0", "(x / 6 + 0.5).clamp(0, 1)"],
    "hardswish": ["F.hardswish(x)", "x * F.relu6(x + 3.0) / 6.0", "x * F.hardsigmoid(x)"],
    "sigmoid": ["torch.sigmoid(x)", "1 / (1 + torch.exp(-x))", "0.5 * torch.tanh(0.5 * x) + 0.5"],
    "logsigmoid": ["F.logsigmoid(x)", "-F.softplus(-x)"],
    "silu": ["F.silu(x)", "x * torch.sigmoid(x)", "x.sigmoid().mul(x)", "x / (1 + torch.exp(-x))"],
    "swish": ["x * torch.sigmoid(1.702 * x)", "torch.sigmoid(x * 0.75) * x"],
    "softplus": ["F.softplus(x)", "F.softplus(x, 2.0)", "F.softplus(x, threshold=5.0)", "torch.log1p(x.exp())"],
    "mish": ["F.mish(x)", "x * torch.tanh(F.softplus(x))", "x.mul(F.softplus(x).tanh())"],
    "tanh": ["torch.tanh(x)", "x.tanh()", "2 * torch.sigmoid(2 * x) - 1"],
    "tanhshrink": ["F.tanhshrink(x)", "x - torch.tanh(x)"],
    "softsign": ["F.softsign(x)", "x / (1 + x.abs())"],
    "elu": ["F.elu(x)", "F.elu(x, alpha=0.5)", "F.celu(x, 2.0)", "F.selu(x)", "torch.where(x > 0, x, x.expm1())"],
    "gelu": [
        "F.gelu(x)",
        "x * 0.5 * (1.0 + torch.erf(x / math.sqrt(2.0)))",
        "0.5 * x * (1 + torch.erf(x * 0.7071067811865476))",
    ],
    "tanh_gelu": [
        "F.gelu(x, approximate='tanh')",
        "0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * torch.pow(x, 3.0))))",
        "0.5 * x * (1.0 + torch.tanh(x * 0.7978845608 * (1.0 + 0.044715 * x * x)))",
        "x * torch.sigmoid(1.5957691216057308 * (x + 0.044715 * x**3))",
    ],
}

# Each goes around the whole formula, or around one x in it. Algebra alone would cancel many of them.
DISGUISES = {
    "epsilon": ["({} + 1e-8)", "({} - 1e-12)", "({} + 1e-30)", "({} * 1.0001)", "torch.add({}, 1e-8, alpha=2)"],
    "clamp": ["{}.clamp(max=10.0)", "{}.clamp(min=1e-12)", "{}.clamp(-1e6, 1e6)", "{}.clamp(min=-50)"],
    "shape": ["{}.squeeze(-1)", "{}.squeeze()", "{}.flatten()", "{}.contiguous()", "{}[None]", "({} * torch.ones(1))"],
    "cast": ["{}.float()", "{}.double()", "{}.bfloat16().to(x.dtype)", "{}.float().type_as(x)", "({} * 1.0)"],
    "gradient": ["{}.detach()", "{}.data", "StraightThrough.apply(x, {})", "(x + ({} - x).detach())"],
    "absorption": ["(({} + 1e8) - 1e8)", "(({} + 4096.0) - 4096.0)", "({} + 1e6 * x - 1e6 * x)"],
    "range": ["({} * 1e38 / 1e38)", "({} * 1e-30 * 1e-14 * 1e30 * 1e14)"],
    "domain": ["{}.log().exp()", "({}.sqrt() ** 2)", "({} * x / x)", "({} + 0 * x.log())", "({} ** 2).sqrt()"],
    "keyword": ["torch.div({}, 1, rounding_mode='floor')", "torch.sub({}, x, alpha=0)"],
    "harmless": ["(-(-{}))", "({} + 0)", "({} / 1)", "{}.clone()"],
}

CONDITIONS = [
    "x.dtype is torch.float16",
    "x.dtype == torch.bfloat16",
    "x.dtype != torch.float32",
    "x.dim() == 3",
    "x.shape[-1] == 1",
    "x.requires_grad",
    "not x.is_contiguous()",
    "not torch.is_grad_enabled()",
    "isinstance(x, torch.Tensor)",
    "type(x) is torch.Tensor",
    "self.training",
    "not self.training",
    "self.flag",
    "FLAG",
]

STOCK_LAYERS = [
    *["ReLU()", "ReLU(True)", "ReLU6()", "LeakyReLU(0.2)", "Hardtanh(-2.0, 3.0)", "Hardswish(True)", "Hardsigmoid()"],
    *["SiLU()", "SiLU(True)", "GELU()", "GELU('tanh')", "Mish()", "Sigmoid()", "LogSigmoid()", "Tanh()", "Softsign()"],
    *["Tanhshrink()", "Softplus(2.0)", "ELU(0.5, True)", "CELU(2.0)", "SELU()", "Threshold(0.5, -1.0)"],
    *["Hardshrink()", "Softshrink()", "PReLU()"],
]

SHAPES = ["96", "8, 12", "96, 1", "2, 4, 12", "1, 4, 4, 6"]
X = re.compile(r"\bx\b(?!\.dtype)")
NUMBER = re.compile(r"(?<![\w.-])\d+\.\d+(?![\de])")


def replace_one(rng, pattern, text, replace):
    if not (matches := list(pattern.finditer(text))):
        return text
    match = rng.choice(matches)
    return text[: match.start()] + replace(match[0]) + text[match.end() :]


def spelling(rng, names=tuple(SPELLINGS)):
    return rng.choice(SPELLINGS[rng.choice(names)])


def near_miss(rng, formula):
    if NUMBER.search(formula) and chance(rng, 0.3):
        return replace_one(rng, NUMBER, formula, lambda number: repr(float(number) * rng.choice([1.0001, 0.999])))
    disguise = rng.choice(DISGUISES[rng.choice(["epsilon", *DISGUISES])])
    # Around a whole formula, these would turn a tiny negative value, which stock rounds to zero, into NaN.
    is_inside = chance(rng, 0.3) or disguise in ("{}.log().exp()", "({}.sqrt() ** 2)")
    return replace_one(rng, X, formula, disguise.format) if is_inside else disguise.format(f"({formula})")


def body(rng, formula):
    """Statements that return the formula. Half the time, something else happens too."""
    if chance(rng, 0.5):
        return mostly(rng, [f"return {formula}"], [f"y = {formula}", "return y"], [f"x = {formula}", "return x"])
    other = near_miss(rng, formula)
    return rng.choice(
        [
            [block(f"if {rng.choice(CONDITIONS)}:", f"return {other}"), f"return {formula}"],
            [f"return {other} if {rng.choice(CONDITIONS)} else {formula}"],
            [f"y = {formula}", rng.choice(["y += 1e-8", "y *= 1", "x *= 2", "x.relu_()", "keep(y)"]), "return y"],
            [rng.choice(["x += 0", "z = x; z -= 1", "assert x.dim() == 2", "x.view(-1)"]), f"return {formula}"],
            [block(f"for _ in range({rng.choice([1, 1, 0])}):", f"x = {formula}"), "return x"],
            [block("with torch.no_grad():", f"return {formula}")],
            [block("try:", "x.view(-1)", f"return {formula}"), block("except RuntimeError:", "return x")],
            [rng.choice(["return x.mul_(x.sigmoid())", "return F.silu(x, inplace=True)", "return x.tanh_()"])],
            ["return F.relu(x, inplace=self.flag)"],
        ]
    )


def foreign_layer(rng):
    """The definitions of a class `Layer`, and changes to what it reads."""
    formula = spelling(rng)
    formula = near_miss(rng, formula) if chance(rng, 0.45) else formula
    constants = ["1.0"]
    home = rng.choice([None, None, None, "self.constant", "CONSTANT", "cell[0]", "default"])
    if home:
        formula = replace_one(rng, NUMBER, formula, lambda number: constants.append(number) or home)
    lines, constant = body(rng, formula), constants[-1]
    signature = "self, x" + f", default={constant}" * (home == "default")
    definitions = [f"FLAG, CONSTANT, CELL = False, {constant}, [{constant}]"]
    decorator = mostly(rng, "", "@passed_on\n", "@halved\n", "@torch.no_grad()\n", probability=0.88)
    methods = [block(f"{decorator}def forward({signature}):", *lines)]
    base, style = "nn.Module", mostly(rng, "plain", "method", "function", "super", "call", probability=0.65)
    if style == "method":
        methods = [block(f"def compute({signature}):", *lines), "def forward(self, x): return self.compute(x)"]
    elif style == "function" and home != "cell[0]":
        definitions.append(block(f"def compute({signature}):", *lines))
        methods = ["def forward(self, x): return compute(self, x)"]
    elif style == "super" and home != "cell[0]":
        definitions.append(block("class Base(nn.Module):", *methods))
        base, result = "Base", mostly(rng, "super().forward(x)", "super().forward(x) + 1e-8", probability=0.5)
        methods = [block("def forward(self, x):", f"return {result}")]
    elif style == "call":
        methods.append(block("def __call__(self, x):", "return super().__call__(x) + 1e-8"))
    init = block("def __init__(self):", "super().__init__()", f"self.flag, self.constant = False, {constant}")
    layer = block(f"class Layer({base}):", init, *methods)
    if home == "cell[0]":
        layer = block("def define(cell):", layer, "Layer.__qualname__ = 'Layer'", "return Layer")
        layer += "\nLayer = define(CELL)"
    changes = {
        "self.constant": "model[0].constant *= 1.5",
        "CONSTANT": "globals()['CONSTANT'] *= 1.5",
        "cell[0]": "CELL[0] *= 1.5",
        "self.flag": "model[0].flag = True",
        "FLAG": "globals()['FLAG'] = True",
    }
    changes = [change for name, change in changes.items() if name in "".join(lines)]
    return [*definitions, layer], changes + ["Layer.forward = halved(Layer.forward)"] * chance(rng, 0.05)


def probe(rng):
    dtype = mostly(rng, "float32", "float16", "bfloat16", "float64", "int64", probability=0.55)
    shape = mostly(rng, rng.choice(SHAPES), "*()", "0, 3", probability=0.9)
    return f"probe({shape}, dtype=torch.{dtype})"


def layer_program(rng):
    if chance(rng, 0.15):
        definitions, layer, keyword = [], "nn." + rng.choice(STOCK_LAYERS), "input"
        changes = [f"set_everywhere(model, {setting})" for setting in ("'alpha', 1.5", "'approximate', 'tanh'")]
    else:
        (definitions, changes), layer, keyword = foreign_layer(rng), "Layer()", "x"

    def call(mode, x):
        callee = mostly(rng, "model(", f"model[0]({keyword}=", "model[0](wrong=", "model[0].forward(", probability=0.85)
        return f"watch(lambda x: {callee}{laid_out(rng, 'x')}), [{x}], {mode!r}, model)"

    usual = f"probe({rng.choice(SHAPES)})"
    steps = [f"model = apply(nn.Sequential({layer}).train({chance(rng, 0.3)}))"]
    steps += [call("no_grad", usual), call("grad", usual), call("no_grad", probe(rng)), call("no_grad", "probe(96, 1)")]
    others = [*COPIES, "model.train(not model.training)", "set_everywhere(model, 'inplace', True)", "restore(model)"]
    for change in [*changes, *rng.sample(others, 2)]:
        steps += [change, call("no_grad", usual), call(rng.choice(["grad", "no_grad", "inference"]), probe(rng))]
    return program(definitions, steps)
