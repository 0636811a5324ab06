"""Decorates formulas from public libraries as they are, and reports what becomes of each and what it gains.

`make benchmark` installs timm and diffusers without their requirements, which would bring another torch.
"""

import copy
import importlib
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import report
import torch
from torch import Tensor, nn
from turns import time_in_turn

import torch_act

FATES = ALL, PART, NONE = "all in our passes", "with PyTorch's steps between", "as written"
# A function's or layer's name, and the arguments of a call.
Cases = Iterator[tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]]


def named(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def tokens(width: int = 768) -> Tensor:
    return torch.randn(1, 256, width)


def image() -> Tensor:
    return torch.randn(1, 64, 56, 56)


def heads() -> Tensor:
    return torch.randn(1, 12, 256, 64)


def from_transformers() -> Cases:
    def of(model: str, name: str) -> Any:
        return named(f"transformers.models.{model}.modeling_{model}.{name}")

    for name in ("gelu_new", "gelu_fast", "gelu_accurate", "gelu_10", "quick_gelu", "laplace", "relu2", "xielu"):
        yield named("transformers.activations.ACT2FN")[name].float(), (tokens(),), {}
    for model, name in ("llama", "Llama"), ("gemma", "Gemma"), ("olmo2", "Olmo2"):
        yield of(model, f"{name}RMSNorm")(768), (tokens(),), {}
    yield of("t5", "T5LayerNorm")(768), (tokens(),), {}
    yield of("cohere", "CohereLayerNorm")(768), (tokens(),), {}
    yield of("mamba2", "Mamba2RMSNormGated")(768, group_size=96), (tokens(), tokens()), {}
    yield of("convnextv2", "ConvNextV2GRN")(56), (image(),), {}
    yield of("dac", "Snake1d")(256), (tokens(),), {}
    yield of("qwen2_5_omni", "Qwen2_5OmniSnakeBeta")(256), (tokens(),), {}
    yield of("bloom", "bloom_gelu_forward"), (tokens(),), {}
    yield of("bloom", "bloom_gelu_back"), (tokens(), (tokens(),)), {}
    yield of("gpt_neox", "apply_rotary_pos_emb"), (heads(), heads(), tokens(64), tokens(64)), {}
    yield of("gptj", "apply_rotary_pos_emb"), (heads().transpose(1, 2), tokens(32), tokens(32)), {}
    yield of("vits", "fused_add_tanh_sigmoid_multiply"), (tokens(), tokens(), 128), {}
    yield of("deformable_detr", "inverse_sigmoid"), (tokens().sigmoid(),), {}
    yield named("transformers.loss.loss_for_object_detection.sigmoid_focal_loss"), (tokens(), tokens().sigmoid(), 9), {}


def from_timm() -> Cases:
    # Its layers import torchvision, which these never call.
    stand_ins = {name: mock.MagicMock() for name in ("", ".ops", ".ops.misc", ".transforms", ".transforms.functional")}
    with mock.patch.dict(sys.modules, {f"torchvision{name}": each for name, each in stand_ins.items()}):
        package = importlib.util.find_spec("timm")
        sys.modules["timm"] = importlib.util.module_from_spec(package)  # type: ignore[arg-type]
        layers = importlib.import_module("timm.layers")
    for name in ("swish", "mish", "hard_swish", "hard_sigmoid", "hard_mish", "quick_gelu"):
        yield getattr(layers.activations, name), (image(),), {}
    for name in ("EvoNorm2dB0", "EvoNorm2dS0", "EvoNorm2dS1", "FilterResponseNormTlu2d"):
        yield getattr(layers, name)(64), (image(),), {}
    yield layers.grn.GlobalResponseNorm(64, channels_last=False), (image(),), {}
    yield layers.apply_rot_embed, (heads(), tokens(64)[0], tokens(64)[0]), {}
    yield layers.GluMlp(64, 768), (tokens(64),), {}
    yield layers.SwiGLU(64, 768), (tokens(64),), {}


def from_diffusers() -> Cases:
    for name in ("GEGLU", "SwiGLU", "ApproximateGELU"):
        yield named(f"diffusers.models.activations.{name}")(64, 768), (tokens(64),), {}
    norms = importlib.import_module("diffusers.models.normalization")
    yield norms.RMSNorm(768, 1e-6), (tokens(),), {}
    yield norms.GlobalResponseNorm(56), (image(),), {}
    yield norms.AdaLayerNormContinuous(768, 64), (tokens(), torch.randn(1, 64)), {}
    yield norms.AdaLayerNormZeroSingle(64), (torch.randn(1, 3072, 64), torch.randn(1, 64)), {}
    yield named("diffusers.models.embeddings.apply_rotary_emb"), (heads(), (tokens(64)[0], tokens(64)[0])), {}
    yield named("diffusers.models.embeddings.get_timestep_embedding"), (torch.rand(256), 768), {}
    yield named("diffusers.models.autoencoders.autoencoder_oobleck.Snake1d")(256), (tokens(),), {}


def from_torch_optim() -> Cases:
    """Each with the arguments that its optimizer's second step passes."""
    for name in ("SGD", "Adam", "Adagrad", "Adadelta", "Adamax", "RMSprop", "NAdam", "RAdam"):
        weight = nn.Parameter(tokens())
        weight.grad = tokens()
        optimizer = getattr(torch.optim, name)([weight], **({"momentum": 0.9} if name == "SGD" else {}))
        optimizer.step()
        module, step = sys.modules[f"torch.optim.{name.lower()}"], f"_single_tensor_{name.lower()}"
        with mock.patch.object(module, step) as recorder:
            optimizer.step()
        yield getattr(module, step), recorder.call_args.args, dict(recorder.call_args.kwargs)


def examine(target: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    function: Any = type(target).forward if isinstance(target, nn.Module) else target
    function, own = inspect.unwrap(function), (target.eval(),) if isinstance(target, nn.Module) else ()

    def on_copies(form: Callable[..., Any]) -> Any:
        positional, named = copy.deepcopy((arguments, keywords))
        return form(*own, *positional, **named), [each for each in positional if isinstance(each, Tensor | list)]

    ours = torch_act.elementwise(function)
    torch_act.stats(reset=True)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.testing.assert_close(on_copies(ours), on_copies(function), rtol=1e-4, atol=1e-4)
    fate, why = ALL if torch_act.stats().taken else NONE, "".join(str(each.message) for each in caught)
    try:
        on_copies(torch_act.elementwise(function, strict=True))
    except NotImplementedError as error:
        fate, why = PART if fate == ALL else NONE, why or str(error).rpartition("/")[2]
    times = time_in_turn([partial(form, *own, *arguments, **keywords) for form in (ours, function)])
    return {"fate": fate, "why": why, "gain": times[1] / times[0]}


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    torch_act.enable(kernels=False)
    results: dict[str, dict[str, Any]] = {}
    libraries = {"transformers": from_transformers, "diffusers": from_diffusers, "timm": from_timm}
    for library, cases in (libraries | {"torch.optim": from_torch_optim}).items():
        for target, arguments, keywords in cases():
            owner = type(target) if isinstance(target, nn.Module) else target
            label = f"{owner.__module__.rpartition('.')[2]}.{owner.__name__}"
            row = results.setdefault(library, {})[label] = examine(target, arguments, keywords)
            print(f"{row['gain']:5.2f} {label}: {row['fate']}. {row['why']}", flush=True)
    report.save(report.RESULTS / "survey.json", results)
