"""The order in which R sorts text in an English locale, and so a factor's levels."""

import unicodedata

# The Unicode Collation Algorithm's order of the signs, which come before digits and letters.
SIGNS = " _-–—,;:!?.'\"()[]{}@*/\\&#%`^°+±<=>|~$"
RANKS = str.maketrans({sign: chr(rank + 1) for rank, sign in enumerate(SIGNS)})
BASE_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d"})


def alphabetical(text: str) -> tuple[str, str, str]:
    """A sort key: by the letters, then by their accents, then with small letters first."""
    letters = accented = text.casefold()
    if not text.isascii():
        accented = unicodedata.normalize("NFD", accented)
        letters = "".join(c for c in accented if not unicodedata.combining(c))
        letters = letters.translate(BASE_LETTERS)
    return letters.translate(RANKS), accented, text.swapcase()
