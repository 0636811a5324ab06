"""Fits every polynomial that the kernels use, and writes csrc/kernels/math/coefficients.h.

Run it with `make coefficients`. Errors are in units of 2^-24 for float32 and 2^-53 for float64. They
leave out the rounding of the evaluation itself, which the accuracy tests measure.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
from minimax import Array, fit_in_float64, fit_linear, nodes, powers
from scipy.special import erf, erfc, expit, ndtr

HEADER = Path(__file__).parents[1] / "csrc/kernels/math/coefficients.h"
UNIT = 2.0**-24
UNIT64 = 2.0**-53
LN2 = np.log(2)
TABLE_SIZE, TABLE_SIZE64 = 32, 16  # two registers of AVX-512
NORMAL_TAIL_LIMIT, NORMAL_TAIL_LIMIT64 = 5.9375, 8.75
ERF_LIMIT, ERF_LIMIT64 = 4, 6

Function = Callable[[Array], Array]
Fit = tuple[Array, float]  # coefficients, and their error


def literal(value: float) -> str:
    return f"{np.float32(value)!s}f"


def braces(values: Iterable[float]) -> str:
    return "{" + ", ".join(map(literal, values)) + "}"


def fit(basis: Array, target: Array, tolerance: Array) -> Fit:
    return fit_linear(basis, target, np.abs(tolerance))


def polynomial(name: str, meaning: str, in_float32: Fit | None = None, in_float64: Fit | None = None) -> str:
    fits = [each for each in (in_float32, in_float64) if each]
    lists = [braces(in_float32[0])] if in_float32 else []
    lists += ["{" + ", ".join(map(str, in_float64[0])) + "}"] if in_float64 else []
    if len(fits) == 2:
        definition = f"Fits<{', '.join(str(len(each[0])) for each in fits)}> {name} = {{{', '.join(lists)}}}"
    else:
        definition = f"{'float' if in_float32 else 'double'} {name}[] = {lists[0]}"
    return f"// {meaning}; error {' and '.join(f'{error:.2f}' for _, error in fits)}.\ninline constexpr {definition};"


@dataclass
class Pieces:
    """Cuts [0, limit] as the kernel does: the piece is bits(a·scale + offset) >> shift, modulo 32."""

    limit: float
    scale: float
    offset: float
    shift: int

    def index(self, a: float) -> int:
        (bits,) = struct.unpack("I", struct.pack("f", float(np.float32(a)) * self.scale + self.offset))
        return int(bits) >> self.shift

    def start(self, index: int) -> float:
        low, high = 0.0, self.limit
        for _ in range(60):
            middle = (low + high) / 2
            low, high = (low, middle) if self.index(middle) >= index else (middle, high)
        return high

    def __iter__(self) -> Iterator[tuple[int, float, float]]:
        first, last = self.index(0), self.index(self.limit)
        if last - first != TABLE_SIZE - 1:
            raise ValueError(f"{self} has {last - first + 1} pieces")
        for index in range(first, last + 1):
            yield index % TABLE_SIZE, self.start(index), self.start(index + 1)


def exact_center(function: Function, low: float, high: float) -> float:
    """A point near the middle where the function is all but a float32, so that none of it is lost."""
    centers = np.linspace(0.52 * low + 0.48 * high, 0.48 * low + 0.52 * high, 256).astype(np.float32)
    values = function(centers.astype(np.float64))
    return float(centers[np.argmin(np.abs(values.astype(np.float32) / values - 1))])


def piecewise(
    name: str, meaning: str, function: Function, tolerance: Function, pieces: Pieces, asymptote: float, degree: int
) -> str:
    """The last piece is the constant `asymptote`, so that infinity gives the limit exactly."""
    centers, table, worst = np.zeros(TABLE_SIZE), np.zeros((degree + 1, TABLE_SIZE)), 0.0
    *curved, (last, _, _) = pieces
    table[0, last] = asymptote
    for number, (slot, low, high) in enumerate(curved):
        centers[slot] = exact_center(function, low, high) if number else 0
        table[0, slot] = np.float32(function(centers[slot : slot + 1])[0])
        a = nodes(low, high, 100)
        basis = powers(a - centers[slot], 1, degree)
        table[1:, slot], error = fit_linear(basis, function(a) - table[0, slot], tolerance(a))
        worst = max(worst, error)
    return (
        f"// {meaning}; error {worst:.2f}.\ninline constexpr Pieces<{degree}> {name} = {{"
        f".limit = {literal(pieces.limit)}, .scale = {literal(pieces.scale)}, .offset = {literal(pieces.offset)}, "
        f".shift = {pieces.shift}, .centers = {braces(centers)}, .coefficients = {{{', '.join(map(braces, table))}}}}};"
    )


def exponentials() -> Iterator[str]:
    def in_float64(reach: int, degree: int) -> Fit:
        r = nodes(-1.0001 / reach, 1.0001 / reach)
        return fit_in_float64(r, range(1, degree + 1), lambda r: 2**r - 1, lambda r: UNIT64 * 2**r)

    for name, reach, degree, wide in (
        ("kExp2Quick", 2, 5, None),
        ("kExp2Precise", 2, 6, in_float64(2, 11)),
        ("kExp2Step", 2 * TABLE_SIZE, 2, in_float64(2 * TABLE_SIZE64, 6)),
    ):
        r = nodes(-1.0001 / reach, 1.0001 / reach)
        meaning = f"2^r = 1 + r·P(r) for |r| <= 1/{reach}"
        meaning += f", or 1/{2 * TABLE_SIZE64} in float64" if name == "kExp2Step" else ""
        yield polynomial(name, meaning, fit(powers(r, 1, degree), np.expm1(r * LN2), UNIT * 2**r), wide)
    steps = braces(2 ** (np.arange(TABLE_SIZE) / TABLE_SIZE))
    yield f"// 2^(k/{TABLE_SIZE}).\nalignas(64) inline constexpr float kExp2Table[] = {steps};"
    steps = ", ".join(str(float(mp.power(2, mp.mpf(k) / TABLE_SIZE64))) for k in range(TABLE_SIZE64))
    yield f"// 2^(k/{TABLE_SIZE64}).\nalignas(64) inline constexpr double kExp2Table64[] = {{{steps}}};"
    r = nodes(-0.3466, 0.3466)
    yield polynomial(
        "kExpm1",
        "e^r - 1 = r + r²·P(r) for |r| <= ln(2)/2",
        fit(powers(r, 2, 6), np.expm1(r) - r, UNIT * np.expm1(r)),
        fit_in_float64(r, range(2, 12), lambda r: mp.expm1(r) - r, lambda r: UNIT64 * mp.expm1(r)),
    )


def logarithms() -> Iterator[str]:
    for name, interval, f, degree in (
        ("kLogNearOne", "√½ <= 1 + f <= √2", nodes(np.sqrt(0.5) - 1, np.sqrt(2) - 1), 9),
        ("kLog1p", "0 <= f <= 1", nodes(0, 1), 9),
    ):
        meaning = f"log(1 + f) = f + f²·P(f) for {interval}"
        yield polynomial(name, meaning, fit(powers(f, 2, degree), np.log1p(f) - f, UNIT * np.log1p(f)))

    def excess(square: Any) -> Any:
        return mp.atanh(mp.sqrt(square)) / mp.sqrt(square) - 1

    wide = fit_in_float64(nodes(0, 1 / 9), range(1, 11), lambda z: 2 * excess(z), lambda _: 2 * UNIT64)
    yield polynomial("kTwiceAtanh", "2·atanh(s) = s·(2 + s²·P(s²)) for |s| <= 1/3", in_float64=wide)
    s = nodes(0.001, 0.1716)
    yield polynomial(
        "kAtanhNearZero",
        "128·atanh(s) = 128·s·(1 + s²·P(s²)) for |s| <= (√2 - 1)/(√2 + 1)",
        fit(powers(s * s, 1, 4), np.arctanh(s) / s - 1, UNIT / 128 / s),
        fit_in_float64(s * s, range(1, 8), excess, lambda z: UNIT64 / 128 / mp.sqrt(z)),
    )


def hyperbolic() -> Iterator[str]:
    # Eight pieces to each binade: narrow where tanh bends, wide where it is flat.
    pieces = Pieces(limit=8.875, scale=0.953125, offset=0.625, shift=20)
    yield piecewise("kTanhPieces", "tanh(a)", np.tanh, lambda a: UNIT * np.tanh(a), pieces, 1.0, degree=4)

    def slope(square: Any) -> Any:
        return mp.tanh(mp.sqrt(square)) / mp.sqrt(square)

    r = nodes(0, 0.1733)
    yield polynomial(
        "kTanhNearZero",
        "tanh(r) = r·(1 + r²·P(r²)) for |r| <= ln(2)/4",
        fit(powers(r * r, 1, 2), np.tanh(r) / r - 1, UNIT * np.tanh(r) / r),
        fit_in_float64(r * r, range(1, 7), lambda z: slope(z) - 1, lambda z: UNIT64 * slope(z)),
    )
    x = nodes(0.05, 2)
    ratio = x**3 / (x - np.tanh(x))
    yield polynomial(
        "kTanhshrink",
        "x - tanh(x) = x³ / (3 + x²·P(x²)) for |x| <= 2",
        fit(powers(x * x, 1, 5), ratio - 3, UNIT * ratio),
        fit_in_float64(x * x, range(1, 12), lambda z: z / (1 - slope(z)) - 3, lambda z: UNIT64 * z / (1 - slope(z))),
    )


def gaussian() -> Iterator[str]:
    def exact_tail(a: Array) -> Array:
        return ndtr(-a)

    def tanh_tail(a: Array) -> Array:
        return expit(-2 * np.sqrt(2 / np.pi) * (a + 0.044715 * a**3))

    def tolerance(tail: Function) -> Function:
        # Past a = 1 the product a·tail(a) may be off by 2e-8 more, but the tail must stay positive.
        return lambda a: np.minimum(UNIT * tail(a) + np.where(a > 1, 5e-9 / a, 0), tail(a) / 2)

    def tolerance_in_float64(a: Any) -> Any:
        """Of the exponent. There the product may be off by 4e-17 more."""
        return min(UNIT64 + (1e-17 / a / mp.ncdf(-a) if a > 1 else 0), 0.5) / LN2

    limits = f"{NORMAL_TAIL_LIMIT}, {NORMAL_TAIL_LIMIT64}"
    yield f"template <class V>\ninline constexpr auto kNormalTailLimit = by_width<V>({limits});"
    a = nodes(0, NORMAL_TAIL_LIMIT)
    tail = exact_tail(a)
    yield polynomial(
        "kNormalTail",
        "Φ(-a) = 2^(a·P(a) - 1) up to that limit",
        fit(powers(a, 1, 9), np.log2(2 * tail), tolerance(exact_tail)(a) / tail / LN2),
        fit_in_float64(
            nodes(0, NORMAL_TAIL_LIMIT64), range(1, 25), lambda a: mp.log(2 * mp.ncdf(-a), 2), tolerance_in_float64
        ),
    )
    # Adding 1.5·2^23 rounds to an integer, so these pieces are of one width.
    pieces = Pieces(limit=6.0, scale=5.125, offset=1.5 * 2**23, shift=0)
    yield piecewise("kNormalTailPieces", "Φ(-a)", exact_tail, tolerance(exact_tail), pieces, 0.0, degree=4)
    pieces = Pieces(limit=5.625, scale=5.5, offset=1.5 * 2**23, shift=0)
    yield piecewise("kTanhTailPieces", "Φ(-a) in its tanh form", tanh_tail, tolerance(tanh_tail), pieces, 0.0, degree=4)


def error_function() -> Iterator[str]:
    yield f"template <class V>\ninline constexpr auto kErfLimit = by_width<V>({ERF_LIMIT}, {ERF_LIMIT64});"
    a = nodes(1e-4, ERF_LIMIT)
    yield polynomial(
        "kLogErfc",
        "log(erfc(a)) = a·P(a) - a up to that limit",
        fit(powers(a, 1, 9), np.log(erfc(a)) + a, np.minimum(UNIT * erf(a) / erfc(a), 0.25)),
        fit_in_float64(
            nodes(1e-4, ERF_LIMIT64),
            range(1, 25),
            lambda a: mp.log(mp.erfc(a)) + a,
            lambda a: min(UNIT64 * mp.erf(a) / mp.erfc(a), 0.25),
        ),
    )


def sine() -> Iterator[str]:
    def excess(square: Any) -> Any:
        return mp.sinc(mp.sqrt(square)) - 1

    r = nodes(1e-3, np.pi / 2 + 0.1)
    yield polynomial(
        "kSine",
        "sin(r) = r·(1 + r²·P(r²)) for |r| <= π/2 + 0.1",
        fit(powers(r * r, 1, 4), np.sin(r) / r - 1, UNIT * np.sin(r) / r),
        fit_in_float64(r * r, range(1, 9), excess, lambda z: UNIT64 * (1 + excess(z))),
    )


def main() -> None:
    definitions = "\n\n".join([*exponentials(), *logarithms(), *hyperbolic(), *gaussian(), *error_function(), *sine()])
    HEADER.write_text(
        "// Written by tools/fit_coefficients.py. Lowest power first; errors in units of 2^-24, or 2^-53 for float64.\n"
        '#pragma once\n\n#include "kernels/math/polynomial.h"\n\n'
        f"namespace act::ACT_ISA {{\n\n{definitions}\n\n}}  // namespace act::ACT_ISA\n"
    )


if __name__ == "__main__":
    main()
