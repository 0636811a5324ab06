"""Fast and accurate CPU activation kernels for PyTorch."""

from torch_act._core import compatibility as _compatibility  # noqa: F401 (it loads the extension)

# isort: split
from torch_act import functional, nn, post_ops, quantized
from torch_act._core import environment as _environment
from torch_act._core.enable import disable, empty_cache, enable, is_enabled
from torch_act._core.isa import available_isas, isa, kernel_name
from torch_act._core.routing import set_native_autograd
from torch_act._core.stats import stats
from torch_act._formulas.elementwise import elementwise
from torch_act._interop import dtensor as _dtensor
from torch_act._interop import vmap as _vmap
from torch_act._models.optimize import optimize, restore
from torch_act._models.report import summary
from torch_act._models.subclasses import new_optimized_module
from torch_act._profiling.profile import profile

__version__ = "0.4.0"

__all__ = [
    "available_isas",
    "disable",
    "elementwise",
    "empty_cache",
    "enable",
    "functional",
    "is_enabled",
    "isa",
    "kernel_name",
    "new_optimized_module",
    "nn",
    "optimize",
    "post_ops",
    "profile",
    "quantized",
    "restore",
    "set_native_autograd",
    "stats",
    "summary",
]

_vmap.register()
_dtensor.register()
_environment.follow()
