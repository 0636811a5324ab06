"""Why a function must run as written."""


class Unreadable(Exception):
    """Gives the cause in words for the function's author."""

    place: tuple[str, int] | None = None  # the file and the line


class TooLong(Unreadable):
    """It is past one of our limits."""


class Fails(Unreadable):
    """The function as written raises an error here, which it may not at another call."""


class Unserved(Exception):
    """The function may be fine, but our kernels do not take a tensor. Its argument is an expression for that."""


# What code that expects one kind of value raises when it meets another.
MISMATCHES = ArithmeticError, AttributeError, LookupError, TypeError, ValueError
