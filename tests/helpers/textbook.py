"""Values and derivatives in mpmath, at the precision that each needs."""

import mpmath as mp
from reference import TEXTBOOK


def truth(case, x):
    """To about 100 bits: x - tanh(x) cancels twice as many as x has leading zeros. NaN where the result is not real."""
    with mp.workprec(130 + 2 * max(0, -mp.mag(x) if x and case.name == "tanhshrink" else 0)):
        result = TEXTBOOK[case.name](mp.mpf(x), *case.parameters)
        return mp.nan if isinstance(result, mp.mpc) else mp.mpf(result)


def slope(case, x):
    """By a central difference, in so many bits that it is as good as the derivative."""
    with mp.workprec(250):
        x, step = mp.mpf(x), mp.ldexp(min(1, abs(x)), -80)
        left, right = (TEXTBOOK[case.name](x + offset, *case.parameters) for offset in (-step, step))
        return mp.nan if isinstance(left, mp.mpc) else (right - left) / (2 * step)
