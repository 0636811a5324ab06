"""Modules whose `forward` is dense in sites that could fuse, amid Python that may make it wrong to."""

import re

from generated.formulas import STOCK_LAYERS
from generated.text import COPIES, block, chance, laid_out, mostly, program

NAMES = ["x", "y", "h", "u"]

# For each rank: the shape of the inputs, a projection and a norm.
RANKS = [
    ("6, 4", "nn.Linear(4, 4)", "nn.BatchNorm1d"),
    ("3, 4, 5", "nn.Conv1d(4, 4, 1)", "nn.BatchNorm1d"),
    ("2, 4, 3, 5", "nn.Conv2d(4, 4, 1)", "nn.BatchNorm2d"),
]

HOOKS = [
    "register_forward_hook(keeps_output)",
    "register_forward_hook(keeps_inputs)",
    "register_forward_hook(replaces_output)",
    "register_forward_hook(writes_output)",
    "register_forward_hook(writes_inputs)",
    "register_forward_hook(keeps_keywords, with_kwargs=True)",
    "register_forward_hook(partial(looks_up, {{{module}: 'found'}}))",
    "register_forward_pre_hook(keeps_inputs)",
    "register_forward_pre_hook(replaces_inputs)",
    "register_forward_pre_hook(writes_inputs)",
    "register_full_backward_hook(doubles_gradients)",
]

# PyTorch cannot hook a scripted module, pickle it, or set its constants.
NOT_FOR_SCRIPTED = re.compile(r"handles\.append|pickle|'inplace'")


class Grammar:
    def __init__(self, rng):
        self.rng = rng
        self.shape, self.projection, self.norm_class = rng.choice(RANKS)
        self.dtype = mostly(rng, "float32", "bfloat16", "float64", probability=0.88)
        self.takes_keywords = chance(rng, 0.35)

    def pick(self, *options):
        return self.rng.choice(options)

    def name(self):
        return self.rng.choice(NAMES)

    # Children

    def activation(self):
        if chance(self.rng, 0.6):
            return "nn." + self.pick("SiLU()", "SiLU()", "GELU()", "GELU('tanh')", "ReLU()", "ReLU(True)", "SiLU(True)")
        odd = ["Swish()", "TanhGelu()", "ShiftedReLU()", "Writes()", "Bounded()", "OwnState()", "Proxied()"]
        odd += ["learned_swish()", "scripted(nn.SiLU())"]
        return mostly(self.rng, "nn." + self.pick(*STOCK_LAYERS), *odd, probability=0.5)

    def norm(self):
        options = mostly(self.rng, "", ", affine=False", ", track_running_stats=False", ", eps=0.5", ", momentum=None")
        others = ["nn.Identity()", "used(nn.GroupNorm(2, 4))", "used(nn.BatchNorm2d(4))", "used(ShiftedNorm(4))"]
        return mostly(self.rng, f"used({self.norm_class}(4{options}))", *others, probability=0.9)

    def oddity(self):
        return self.pick(
            *["nn.Identity()", "nn.Dropout(0.5)", "nn.Dropout(0.5, True)", "Views()", "Keeps()", "Counts()"],
            *["Writes()", "WritesAndCopies()", f"ReturnsItsBuffer({self.shape})"],
            f"Adapted({self.projection}, {self.projection})",
        )

    def sequential(self):
        layers = []
        for _ in range(self.pick(1, 1, 2)):
            between = mostly(self.rng, [], [self.oddity()], ["nn.Identity()"])
            layers += [self.pick(self.projection, self.oddity()), self.norm(), *between, self.activation()]
        return f"nn.Sequential({', '.join(layers[self.pick(0, 1) :])})"

    def child(self, name):
        makers = {"act": self.activation, "act2": self.activation, "norm": self.norm, "stack": self.sequential}
        if name in ("a", "b") and chance(self.rng, 0.8):
            return self.projection
        return makers.get(name, self.oddity)()

    # Expressions

    def act(self, argument):
        return f"self.{mostly(self.rng, 'act', 'act2')}({'input=' * chance(self.rng, 0.04)}{argument})"

    def operand(self, near=None):
        """`near` is a name that the rest of the site reads, and so the one most worth writing to."""
        v = near if near and chance(self.rng, 0.6) else self.name()
        if chance(self.rng, 0.65):
            return self.pick(v, f"self.a({v})", f"self.b({v})")
        return self.pick(
            *[f"self.odd({v})", f"self.odd({v})", f"{v}.mul_(0.5)", f"{v}.add_(1).flip(0)", f"keep(self.a({v}))"],
            *[f"({v} * self.scale)", f"({v} - SHIFT)", f"({v} * factor)", f"transposed({v})", f"with_gaps({v})"],
            *[f"({v} := self.b({v}))", f"self.stack({v})", f"self.helper({v})", f"{v}.view_as({v})", f"{v}.detach()"],
            f"({v} if flag else self.a({v}))",
            self.act(v),
        )

    def partner(self, near):
        """What is added or multiplied need not be a tensor of the same shape and dtype."""
        v = self.name()
        others = [f"{v}[:1]", f"{v}.mean(1, keepdim=True)", f"{v}.mean()", "self.scale", "2", "mask", f"{v}.double()"]
        return mostly(self.rng, self.operand(near), *others, f"{v}[:, :3]", probability=0.88)

    def site_expression(self):
        v = self.name()
        a, b = self.operand(v), self.partner(v)
        return self.pick(
            self.act(f"self.norm({a})"),
            self.act(f"self.norm({a})"),
            f"{self.act(a)} * {b}",
            f"{self.act(a)} * {b}",
            f"{b} * {self.act(a)}",
            self.act(self.pick(f"{a} + {b}", f"{b} + {a}")),
            self.pick(f"{self.act(f'self.norm({a})')} * {b}", self.act(f"self.norm({a}) + {b}")),
        )

    # Statements

    def site(self):
        v, w, t = self.rng.sample(NAMES, 3)
        lines = self.pick(
            *[[f"{v} = {self.site_expression()}"]] * 5,
            [f"{v} = {self.act(w)} * {self.pick(f'{w}.mul_(0.5)', f'self.odd({w})', f'self.b({w})')}"],
            [f"{v} = self.norm({self.pick(v, self.operand())})", f"{v} = {self.act(v)}"],
            [f"{v} = self.norm({v})", f"{self.pick(v, w)} = {self.act(v)}"],
            [f"{v} = self.norm({v})", f"{v} = self.odd({v})", f"{v} = {self.act(v)}"],
            [f"{v} = {self.act(self.operand(t))}", f"{w} = {self.partner(self.pick(t, v))}", f"{t} = {v} * {w}"],
            [f"{v} = {self.act(self.operand(t))}", f"{v} {self.pick('*=', f'= {v} *')} {self.partner(t)}"],
            [f"{v} += {self.partner(v)}", f"{v} = {self.act(v)}"],
            [f"{v} = {self.operand()}", f"{v} += {w}", f"{v} = {self.act(v)}"],
            [f"{v} = {self.operand()}", self.alias(t, v), f"{v} += {w}", f"{v} = {self.act(v)}"],
            [f"{v} = {v} + {self.partner(v)}", f"{v} = {self.act(v)}"],
            [
                f"{v} = self.norm({v})",
                f"{v} {self.pick('+=', f'= {v} +', f'= {w} + {v} #')} {w}",
                f"{v} = {self.act(v)}",
            ],
            [
                f"{v} = self.norm({t})",
                block(f"if {self.condition()}:", self.simple()),
                f"{v} += {w}",
                f"{v} = {self.act(v)}",
            ],
            [block(f"if {self.condition()}:", line) for line in (f"{v} = self.norm({v})", f"{v} = {self.act(v)}")],
        )
        if len(lines) > 1 and chance(self.rng, 0.15):
            lines.insert(-1, self.pick(self.alias(t, v), self.simple()))
        return "\n".join(lines)

    def alias(self, new, old):
        views = [old, old, f"{old}[:]", f"{old}.detach()", f"{old}.view_as({old})"]
        return self.pick(*(f"{new} = {view}" for view in views), f"keep({self.pick(*views)})", f"items.append({old})")

    def simple(self):
        v, w = self.rng.sample(NAMES, 2)
        return self.pick(
            *[self.alias(v, w), self.alias(v, w), f"{v} = {self.operand()}", f"{v}, {w} = {w}, {v}"],
            *[f"{v} {self.pick('+=', '-=', '*=')} {self.pick(w, '0.5')}", f"{v}[0] = 1", f"{v}.clamp_(-1, 1)"],
            *["mask &= y > 0.1", f"{v} = {v}.masked_fill(mask, 0.5)", f"{v} = items[-1]", f"items[0] += {v}"],
            *["self.scale = -self.scale", "flag = not flag", "self.act, self.act2 = self.act2, self.act"],
            f"{v} = {v} * options.get('gain', 1)",
            f"keep(lambda: {v})",
        )

    def condition(self):
        v, w = self.rng.sample(NAMES, 2)
        return self.pick(
            *["flag", "not flag", "x is y", f"{v} is {w}", f"{v} is not {w}", "self.training", "self.scale > 1"],
            *[f"{v}.flatten()[0] > 0.1", f"{v}.is_contiguous()", f"{v}.requires_grad", "len(items) > 1", "options"],
            *["isinstance(self.act, nn.ReLU)", "getattr(self.act, 'inplace', None) is None", "SHIFT > 1"],
        )

    def statement(self, depth):
        if depth == 2 or chance(self.rng, 0.7):
            return self.site() if chance(self.rng, 0.7) else self.simple()
        inner, other, v = self.statements(depth + 1), self.statement(depth + 1), self.name()
        # The wrong number of channels makes a norm or a projection raise in the middle of a site.
        failing = f"{v} = {v}[:, :3]\n{self.site()}"
        return self.pick(
            block(f"if {self.condition()}:", *inner),
            block(f"if {self.condition()}:", *inner) + "\n" + block("else:", other),
            block(f"if {self.condition()}:", f"return {self.site_expression()}"),
            block("for _ in range(2):", *inner),
            block("for _ in range(3):", *inner, block(f"if {self.condition()}:", self.pick("break", "continue"))),
            block("for layer in self.stack:", f"{v} = layer({v})"),
            block(f"with torch.{self.pick('no_grad', 'no_grad', 'enable_grad')}():", *inner),
            block("try:", *inner) + "\n" + block("finally:", f"keep({v})"),
            block("try:", failing)
            + "\n"
            + block("except (RuntimeError, ValueError):", f"keep({v})", f"{v} = items[0]"),
            block("def inner():", f"nonlocal {v}", f"{v} = {v} * 0.5", f"return {v}")
            + f"\n{self.name()} = {self.act(v)} * inner()",
            f"items += [{self.act('self.norm(each)')} for each in ({v}, y)]",
            f"{v} = (lambda {v}: {self.site_expression()})({self.name()})",
        )

    def statements(self, depth):
        return [self.statement(depth) for _ in range(self.pick(1, 2) if depth else self.pick(1, 1, 2, 2, 3, 4))]

    def definitions(self):
        """The source of a class `Model`, and the names of its children."""
        statements = self.statements(0)
        # A site's result must be seen to be checked. But seeing every name would leave no value free to fuse away.
        assigned = [name for lines in statements for name in re.findall(r"\b([xyhu]) = ", lines)[-1:]]
        results = [*assigned, *self.rng.sample(NAMES, self.pick(0, 1, 2, 4))]
        results.append(mostly(self.rng, self.site_expression(), self.name(), probability=0.6))
        start = ["h, u, items = self.a(x), self.b(y), [x]"]
        end = f"return {', '.join(results + ['items'] * chance(self.rng, 0.5))}"
        decorator = mostly(self.rng, "", "@passed_on\n", "@halved\n", "@torch.no_grad()\n", probability=0.88)
        keywords = f", {self.pick('', '*, ')}flag=False, **options" * self.takes_keywords
        start += ["u = u * 1"] * mostly(self.rng, 0, 300, probability=0.97)
        start += ["flag, options = False, {}"] * (not self.takes_keywords)
        signature = f"{decorator}def forward(self, x, y, mask{keywords}):"
        methods = [block(signature, *start, *statements, end)]
        if "self.helper" in methods[0]:
            methods.append(block("def helper(self, x):", f"return {self.act('self.norm(x)')}"))
        children = sorted(set(re.findall(r"self\.(act2?|norm|stack|odd|a|b)\b", "".join(methods))) | {"act"})
        init = ["super().__init__()", "self.scale = 0.5", *(f"self.{name} = {self.child(name)}" for name in children)]
        if chance(self.rng, 0.1):
            init.append(f"self.{self.pick('twin', *children)} = self.act")
        if chance(self.rng, 0.05):
            methods.append(
                block("def label(self, k):", "if k < 0: return 0", *(f"elif k == {k}: return {k}" for k in range(250)))
            )
        classes = [block("class Model(nn.Module):", block("def __init__(self):", *init), *methods)]
        if chance(self.rng, 0.2):
            lines = [f"x = {self.act('x + y')}", "return super().forward(x, y, mask, **options)"]
            forward = mostly(self.rng, block("def forward(self, x, y, mask, **options):", *lines), "pass")
            init = block("def __init__(self):", "super().__init__()", f"self.act2 = {self.activation()}")
            classes = [classes[0].replace("Model", "Base"), block("class Model(Base):", init, forward)]
        if chance(self.rng, 0.2):
            factory = block("def define(factor):", *classes, "Model.__qualname__ = 'Model'", "return Model")
            return ["SHIFT = 0.25", factory, "Model = define(1.5)"], children
        return ["SHIFT, factor = 0.25, 1.5", *classes], children

    # What the user does with the model

    def hook(self, modules):
        module = self.pick(*modules)
        return f"handles.append({module}.{self.pick(*HOOKS).format(module=module)})"

    def change(self, modules):
        setting = self.pick("'inplace', True", "'inplace', False", "'eps', 0.25", "'approximate', 'tanh'")
        return self.pick(
            *[self.hook(modules), self.hook(modules), "for handle in handles: handle.remove()", *COPIES],
            *["restore(model)", "apply(model)", "model.train(not model.training)", f"{self.pick(*modules)}.train()"],
            *[f"set_everywhere(model, {setting})", "model.scale = 2.0; globals()['SHIFT'] = 1.25"],
            f"{self.pick(*modules[1:])} = {self.pick(self.activation(), self.norm())}.to(dtype).eval()",
            f"{self.pick(*modules[1:])}.forward = torch.sin",
            "for tensor in model.state_dict().values(): tensor.data += 1",
            "model.requires_grad_(False)",
            "if 'Model' in globals(): Model.forward = halved(Model.forward)",
        )

    def call(self, mode, is_sequential):
        x, y = laid_out(self.rng, "x"), mostly(self.rng, laid_out(self.rng, "y"), "x", "x[:]")
        arguments = mostly(self.rng, f"{x}, {y}, mask", f"mask=mask, y={y}, x={x}", f"{x}, {y}, mask=mask")
        if self.takes_keywords or chance(self.rng, 0.03):
            arguments += self.pick("", ", flag=True", ", gain=2")
        call = f"watch(lambda x, y, mask: model({x if is_sequential else arguments}), inputs, {mode!r}, model)"
        hook = self.pick("forward_hook(keeps_output)", "forward_pre_hook(keeps_inputs)")
        return block(f"with nn.modules.module.register_module_{hook}:", call) if chance(self.rng, 0.04) else call


def parent_program(rng):
    grammar = Grammar(rng)
    if is_sequential := chance(rng, 0.12):
        definitions, model, modules = [], grammar.sequential(), ["model", "model[0]", "model[-2]", "model[-1]"]
    else:
        definitions, children = grammar.definitions()
        model, modules = "Model()", ["model", "model.act", *(f"model.{name}" for name in children)]
    sample = f"sample({grammar.shape}, dtype=dtype)"
    steps = [
        f"dtype, handles = torch.{grammar.dtype}, []",
        f"inputs = [{sample}, {sample}, {sample} > 0]",
        f"model = {model}.to(dtype).train({chance(rng, 0.15)})",
        *[grammar.hook(modules) for _ in range(mostly(rng, 0, 1, 1, 2))],
        "model = apply(model)",
        grammar.call("no_grad", is_sequential),
        grammar.call("grad", is_sequential),
    ]
    for _ in range(3):
        mode = mostly(rng, "no_grad", "grad", "grad_of_weights", "inference", "autocast", probability=0.55)
        steps += [grammar.change(modules), grammar.call(mode, is_sequential)]
    if any("scripted(" in text for text in (*definitions, *steps)):
        steps = [step for step in steps if not NOT_FOR_SCRIPTED.search(step)]
    return program(definitions, steps)
