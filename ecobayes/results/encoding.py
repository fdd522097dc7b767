"""Text that prints anywhere. On Windows, pipes and text files use a code page such as cp1252."""

import locale
import sys
import unicodedata

SYMBOLS = {
    "−": "-", "–": "-", "—": "-", "·": "*", "×": "x", "²": "^2", "³": "^3", "±": "+/-",
    "≤": "<=", "≥": ">=", "≈": "~", "→": "->", "…": "...", "°": "deg", "‘": "'", "’": "'",
}  # fmt: skip


def printable(text: str) -> str:
    """`text`, with a plain spelling of whatever `print` would fail on."""
    screen = getattr(sys.stdout, "encoding", None) or "utf-8"
    # Our symbols must suit `print(fit, file=open(...))` too. Labels change only if they have to.
    file = locale.getpreferredencoding(do_setlocale=False)
    spelling = {c: plain for c, plain in SYMBOLS.items() if not _holds(file, c)}
    spelling |= {c: _plain(c) for c in set(text) if not _holds(screen, c)}
    return text.translate(str.maketrans(spelling))


def _holds(encoding: str, character: str) -> bool:
    return bool(character.encode(encoding, "ignore"))


def _plain(character: str) -> str:
    """A symbol's stand-in, a letter without its accent, or else an escape."""
    bare = unicodedata.normalize("NFKD", character).encode("ascii", "ignore")
    escaped = character.encode("ascii", "backslashreplace")
    return SYMBOLS.get(character) or (bare or escaped).decode()
