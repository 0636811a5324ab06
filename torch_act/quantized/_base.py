"""What the quantized layers share."""

from typing import Any, ClassVar, TypeVar

import torch

Rescaling = TypeVar("Rescaling", bound="RescalingLayer")


class Layer(torch.nn.Module):
    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        self.inplace = inplace

    def _get_name(self) -> str:
        return f"Quantized{type(self).__name__}"


class RescalingLayer(Layer):
    """A layer whose output has a scale and zero point of its own.

    They are Python numbers, which a compiler folds and `.half()` cannot round. The `state_dict` holds
    them as tensors.
    """

    # The function's parameters, as both this layer and the float one name them.
    _parameter_names: ClassVar[tuple[str, ...]] = ()

    def __init__(self, scale: float, zero_point: int, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.scale = float(scale)
        self.zero_point = int(zero_point)

    @classmethod
    def from_float(cls: type[Rescaling], mod: Any, use_precomputed_fake_quant: bool = False) -> Rescaling:
        """The quantized form of a float layer that `torch.ao.quantization.prepare` gave an observer."""
        if not hasattr(mod, "activation_post_process"):
            raise ValueError(
                f"{type(mod).__name__} has no observer: pass allow_list=torch_act.quantized.observed_types() to prepare"
            )
        return cls.from_reference(mod, *mod.activation_post_process.calculate_qparams())

    @classmethod
    def from_reference(cls: type[Rescaling], mod: Any, scale: float, zero_point: int) -> Rescaling:
        """The quantized form of a float layer, with the given scale and zero point."""
        parameters = {name: getattr(mod, name) for name in cls._parameter_names}
        return cls(scale, zero_point, inplace=getattr(mod, "inplace", False), **parameters)

    def extra_repr(self) -> str:
        names = ["scale", "zero_point", *self._parameter_names]
        if self.inplace:
            names.append("inplace")
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in names)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination[prefix + "scale"] = torch.tensor(self.scale, dtype=torch.float64)
        destination[prefix + "zero_point"] = torch.tensor(self.zero_point)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, metadata: Any, strict: bool, missing_keys: list[str], *rest: Any
    ) -> None:
        for name, kind in ("scale", float), ("zero_point", int):
            if prefix + name in state_dict:
                setattr(self, name, kind(state_dict.pop(prefix + name)))
            else:
                missing_keys.append(prefix + name)
        super()._load_from_state_dict(state_dict, prefix, metadata, strict, missing_keys, *rest)
