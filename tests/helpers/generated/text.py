"""What the grammars share."""

import textwrap

HEADER = """\
import copy, math, pickle
from functools import partial
import torch
import torch.nn.functional as F
from torch import nn
from generated.props import *
"""

COPIES = ["model = copy.deepcopy(model)", "model = pickle.loads(pickle.dumps(model))"]


def chance(rng, probability):
    return rng.random() < probability


def mostly(rng, usual, *others, probability=0.75):
    return usual if chance(rng, probability) else rng.choice(others)


def block(head, *lines):
    return head + "\n" + textwrap.indent("\n".join(lines), "    ")


def program(definitions, steps):
    return "\n".join([HEADER, *definitions, block("def run(apply, restore, watch):", *steps), ""])


def laid_out(rng, name):
    """The same values, mostly with the same strides."""
    return mostly(rng, name, f"transposed({name})", f"with_gaps({name})", f"channels_last({name})", probability=0.65)
