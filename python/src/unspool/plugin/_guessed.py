"""What a decoder that guesses types and the host tell each other."""

from typing import Final

#: The field metadata that marks a guessed type. Its value is another type that the values fit, `FITS_ANY`, or "".
ALSO_FITS_KEY: Final = "unspool.also_fits"
#: Marks a field in which the decoder saw no value.
FITS_ANY: Final = "any"
#: The option, ``NAME:TYPE,...``, by which the host gives marked fields types that they fit.
WIDEN_OPTION: Final = "widen"
#: The option, of the same form, by which the user replaces guesses.
TYPES_OPTION: Final = "types"
