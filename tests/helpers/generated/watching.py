"""Runs a program, and records all that its caller could see."""

import contextlib
import importlib.util
import itertools
import re
import sys
import types
import warnings
from dataclasses import dataclass

import torch
from support import our_operators_run_by

from generated.props import KEPT

MODES = {
    "no_grad": [torch.no_grad],
    "inference": [torch.inference_mode],
    "autocast": [torch.no_grad, lambda: torch.autocast("cpu")],
    "grad": [],
    "grad_of_weights": [],
}

NARROW = torch.float16, torch.bfloat16

_imports = itertools.count()


@dataclass
class Values:
    tensor: torch.Tensor
    # The call's first input, as it was before the call.
    x: torch.Tensor


def leaves(label, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from leaves(f"{label}[{key!r}]", item)
    elif isinstance(value, (list, tuple)):
        yield label, (type(value).__name__, len(value))
        yield from leaves(label, dict(enumerate(value)))
    elif isinstance(value, types.FunctionType):
        # A closure shows what a local variable held in the end.
        yield from leaves(label + "()", value())
    else:
        yield label, value


def gradients(result, sources):
    outputs = [y for _, y in leaves("", result) if torch.is_tensor(y) and y.requires_grad]
    if not outputs or not sources:
        return None
    weights = [torch.linspace(0.5, 1, y.numel()).view(y.shape).to(y.dtype) for y in outputs]
    return torch.autograd.grad(outputs, sources, weights, allow_unused=True)


def outcome(call):
    try:
        return call()
    except Exception as error:
        return type(error)


class Record:
    """`facts` maps a label to `Values`, which may differ by rounding, or to something that may not differ."""

    def __init__(self, around_calls=contextlib.nullcontext, count_operators=False, widens=None):
        self.facts, self.operators = {}, set()
        self.around_calls, self.count_operators, self.widens = around_calls, count_operators, widens

    def watch(self, function, inputs, mode, model=None, count_operators=True):
        label = f"line {sys._getframe(1).f_lineno}:"
        self.given_dtype = inputs[0].dtype
        inputs = [x.to((self.widens or {}).get(x.dtype, x.dtype)) for x in inputs]
        originals = [x.clone().requires_grad_(mode == "grad" and x.is_floating_point()) for x in inputs]
        # Unlike leaves, their copies may be written to.
        arguments = [x.clone() for x in originals]
        sources = [x for x in (*originals, *(model.parameters() if model else ())) if x.requires_grad]
        seen = {}

        def call():
            with contextlib.ExitStack() as stack:
                for context in (*MODES[mode], self.around_calls):
                    stack.enter_context(context())
                seen["result"] = outcome(lambda: function(*arguments))

        KEPT.clear()
        if self.count_operators and count_operators:
            self.operators.update(our_operators_run_by(call))
        else:
            call()
        seen = {"inputs": arguments, "state": model.state_dict() if model else {}, **seen, "kept": list(KEPT)}
        self.note(label, seen, inputs[0])
        if mode.startswith("grad"):
            with self.around_calls():
                grads = outcome(lambda: gradients(seen["result"], sources))
            self.note(label, {"gradients": grads}, inputs[0], with_layout=False)

    def note(self, prefix, seen, x, with_layout=True):
        # Held until the end, so that no address is used twice.
        found = [leaf for name, value in seen.items() for leaf in leaves(f"{prefix} {name}", value)]
        objects, storages = {}, {}
        for label, value in found:
            if not torch.is_tensor(value):
                self.facts[label] = value
                continue
            self.facts[label] = (tuple(value.shape), value.dtype, f"requires_grad={value.requires_grad}")
            if with_layout and value.numel():
                self.facts[f"{label} strides"] = [s for s, n in zip(value.stride(), value.shape, strict=True) if n > 1]
                self.facts[f"{label} is"] = objects.setdefault(id(value), label)
                self.facts[f"{label} shares memory with"] = storages.setdefault(
                    value.untyped_storage().data_ptr(), label
                )
            self.facts[f"{label} values"] = Values(value.detach().clone(), x)


def unchanged(model):
    return model


def record(path, apply=unchanged, restore=unchanged, **options):
    """Imports the program anew, so that no run sees the classes or globals of another."""
    spec = importlib.util.spec_from_file_location(f"generated_program_{next(_imports)}", path)
    # Pickles find their classes there.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    result = Record(**options)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            source = path.read_text()
            if result.widens:
                # It must take the branches that the narrow input would.
                source, module.RECORD = re.sub(r"x\.dtype(?= (is|==|!=) )", "RECORD.given_dtype", source), result
            exec(compile(source, path, "exec"), vars(module))
            torch.default_generator.manual_seed(0)
            module.run(apply, restore, result.watch)
    finally:
        del sys.modules[spec.name]
    return result
