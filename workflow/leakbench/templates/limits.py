"""The range of a scheme's settings."""

from numbers import Integral

from leakbench.errors import InputError

LONGEST = 8192  # values in a vector or a template


def check_whole(scheme: object, **ranges: tuple[int, int]) -> None:
    """Refuse a setting that is no whole number in its range. A default of None may stay."""
    for name, (least, most) in ranges.items():
        value = getattr(scheme, name)
        if value is None and getattr(type(scheme), name) is None:
            continue
        if (
            isinstance(value, bool)
            or not isinstance(value, Integral)
            or not least <= int(value) <= most
        ):
            raise InputError(f"{name} is {value!r}. Give a whole number from {least} to {most}.")
