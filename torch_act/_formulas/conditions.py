"""What must stay true for a reading to hold, as Python expressions."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from torch_act._formulas.errors import Fails, Unreadable
from torch_act._formulas.spellings import called_by, is_torchs
from torch_act._formulas.values import Known


def _raises(expression: Callable[[], object]) -> bool:
    try:
        expression()
    except Exception:
        return True
    return False


class Conditions:
    def __init__(self) -> None:
        self.expressions: dict[str, None] = {}
        # A parameter of the function may hide a builtin.
        self.constants: dict[str, object] = {"_float": float, "_len": len, "_type": type}

    def __str__(self) -> str:
        return " and ".join(self.expressions) or "True"

    def add(self, expression: str) -> None:
        self.expressions[expression] = None

    def include(self, other: "Conditions") -> None:
        self.constants |= other.constants
        self.expressions |= other.expressions

    def name_of(self, value: object) -> str:
        self.constants[name := f"_constant_{id(value)}"] = value
        return name

    def keep_object(self, value: object, path: str) -> Known:
        if path != self.name_of(value):
            self.add(f"{path} is {self.name_of(value)}")
        return Known(value, self.name_of(value))

    def keep_type(self, value: object, path: str) -> Known:
        self.add(f"_type({path}) is {self.name_of(type(value))}")
        return Known(value, path)

    def fetch(self, expression: Callable[[], Any], path: str) -> Any:
        """Its value, which `path` gives too. If it raises, the reading holds for as long as it does."""
        try:
            return expression()
        except Exception as error:
            self.add(f"{self.name_of(_raises)}(lambda: {path})")
            raise Fails(f"it raises {type(error).__name__}") from None

    def keep_code(self, function: FunctionType, path: str) -> None:
        self.keep_object(function.__code__, f"{path}.__code__")

    def keep_torchs(self, owner: object, name: str) -> None:
        if not is_torchs(self.keep_object(getattr(owner, name), f"{self.name_of(owner)}.{name}").value):
            raise Unreadable(f"torch's {name} has been patched")

    def keep_what_it_calls(self, function: object, operation: str) -> None:
        for owner, name in called_by(function, operation):
            self.keep_torchs(owner, name)
