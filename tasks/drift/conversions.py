"""Conversions between units that data is known to switch between."""

from dataclasses import dataclass

# Real quantities seldom grow or shrink so much between two versions.
STARK_FACTOR = 9


@dataclass(frozen=True)
class Conversion:
    """new = factor × old + offset"""

    factor: float
    offset: float = 0.0
    units: tuple[str, str] | None = None
    exact: bool = True  # a fitted factor is not
    rare: bool = False  # loses to a common one that fits about as well

    @property
    def stark(self) -> bool:
        return bool(self.offset) or not 1 / STARK_FACTOR < abs(self.factor) < STARK_FACTOR

    def reverse(self) -> "Conversion":
        units = (self.units[1], self.units[0]) if self.units else None
        offset = -self.offset / self.factor + 0.0
        return Conversion(1 / self.factor, offset, units, self.exact, self.rare)


_ONE_WAY = (
    Conversion(1.609344, 0, ("miles", "kilometres")),
    Conversion(2.2046226218, 0, ("kilograms", "pounds")),
    Conversion(2.54, 0, ("inches", "centimetres")),
    Conversion(3.280839895, 0, ("metres", "feet")),
    Conversion(10.763910417, 0, ("square metres", "square feet"), rare=True),
    Conversion(25.4, 0, ("inches", "millimetres")),
    Conversion(60, 0, ("minutes", "seconds")),
    Conversion(3600, 0, ("hours", "seconds")),
    Conversion(1.8, 32, ("Celsius", "Fahrenheit")),
    Conversion(1, 273.15, ("Celsius", "kelvin")),
    Conversion(10, 0, ("centimetres", "millimetres")),
    Conversion(100, 0, ("dollars", "cents")),
    Conversion(1000, 0, ("kilograms", "grams")),
    *(Conversion(10**power) for power in (4, 5, 6, 9)),
    Conversion(1.852, 0, ("knots", "kilometres an hour"), rare=True),
    Conversion(3.6, 0, ("metres a second", "kilometres an hour"), rare=True),
    Conversion(3.785411784, 0, ("US gallons", "litres"), rare=True),
    Conversion(4.184, 0, ("calories", "joules"), rare=True),
    Conversion(7, 0, ("weeks", "days"), rare=True),
    Conversion(12, 0, ("years", "months"), rare=True),
    Conversion(14.503773773, 0, ("bar", "psi"), rare=True),
    Conversion(24, 0, ("days", "hours"), rare=True),
    Conversion(28.349523125, 0, ("ounces", "grams"), rare=True),
    Conversion(39.37007874, 0, ("metres", "inches"), rare=True),
    Conversion(57.295779513, 0, ("radians", "degrees"), rare=True),
    Conversion(365.25, 0, ("years", "days"), rare=True),
    Conversion(453.59237, 0, ("pounds", "grams"), rare=True),
    Conversion(1024, 0, ("kibibytes", "bytes"), rare=True),
    Conversion(1440, 0, ("days", "minutes"), rare=True),
    Conversion(1609.344, 0, ("miles", "metres"), rare=True),
    Conversion(86400, 0, ("days", "seconds"), rare=True),
)
KNOWN = (*_ONE_WAY, *(conversion.reverse() for conversion in _ONE_WAY), Conversion(-1))
