"""Users' classes that `optimize` has proven to be one of our functions, for the parts that `optimize` builds on."""

import weakref
from collections.abc import Callable

import torch

from torch_act._core.catalog import Activation

# For each, a function that says what one of its layers computes, or raises.
PROVEN: weakref.WeakKeyDictionary[type, Callable[[torch.nn.Module], Activation]] = weakref.WeakKeyDictionary()
