"""Spanish pronunciations, by the rules of its spelling."""

import re
import unicodedata

from vhtools.phonetics.words import Pronunciation

_LETTER_NAMES = {
    "b": "be", "c": "ce", "d": "de", "f": "efe", "g": "ge", "h": "hache", "j": "jota", "k": "ka",
    "l": "ele", "m": "eme", "n": "ene", "ñ": "eñe", "p": "pe", "q": "cu", "r": "erre", "s": "ese",
    "t": "te", "v": "uve", "w": "uvedoble", "x": "equis", "z": "zeta",
}  # fmt: skip

# Applied in order. Capitals are placeholders: C for tʃ, G for a hard g and R for the trill.
_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^(m[eé]|oa|te)x(?=ic|iqu|ac|aqu|as$|an)", r"\1j"),
        (r"^x", "s"),
        (r"xc(?=[eiéí])", "ksθ"),
        (r"x", "ks"),
        (r"^p(?=s)", ""),
        (r"t?ch|sh", "C"),
        (r"ph", "f"),
        (r"c(?=[eiéí])|z", "θ"),
        (r"qu(?=[eiéí])|ck|[cq]", "k"),
        (r"gu(?=[eiéí])", "G"),
        (r"g(?=[eiéí])|j", "x"),
        (r"ll(?=[aeiouáéíóú])", "ʎ"),
        (r"^hi(?=[aeoáéó])|y(?=[aeiouáéíóú])", "ʝ"),
        (r"rr|(?<![^nls])r", "R"),
        (r"h", ""),
        (r"(?<=[aeouáéóú])y", "j"),
        (r"y", "i"),
        (r"ü", "u"),
        (r"n(?=[bvp])", "m"),
        (r"([^aeiouáéíóún])\1", r"\1"),
        # Unaccented i and u are glides beside another vowel; in "iu" and "ui" the first one is.
        (r"i(?=[aeouáéóú])", "j"),
        (r"u(?=[aeioáéíó])", "w"),
        (r"(?<=[aeoáéó])i", "j"),
        (r"(?<=[aeoáéó])u", "w"),
    ]
]
_SOUNDS = dict(zip("áéíóúñvgGRr", "aeiouɲbɡɡrɾ", strict=True)) | {"C": "tʃ"}


def pronounce_spanish(word: str, region: str) -> list[Pronunciation]:
    """The pronunciations of a lower-case word.

    The region `es` keeps /θ/ apart from /s/, any other merges them, and none accepts both.
    /ʎ/ may be /ʝ/ everywhere.
    """
    spelling = "".join(map(_spanish_letter, word))
    if not re.search("[aeiouáéíóúüy]", spelling):
        spelling = "".join(_LETTER_NAMES[letter] for letter in spelling)
    for pattern, replacement in _RULES:
        spelling = pattern.sub(replacement, spelling)
    seseo = re.sub("s?θs?", "s", spelling)
    norms = [spelling] if region == "es" else [seseo] if region else [seseo, spelling]
    forms = dict.fromkeys(form for norm in norms for form in (norm.replace("ʎ", "ʝ"), norm))
    return [Pronunciation(tuple(_SOUNDS.get(each, each) for each in form)) for form in forms]


def _spanish_letter(letter: str) -> str:
    if letter in "áéíóúüñ":
        return letter
    if letter == "ç":
        return "s"
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", letter))
