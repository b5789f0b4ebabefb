"""Numbers, sums of money, times and symbols as English or Spanish words."""

import re

from num2words import num2words

# A currency sign before or after, digits with separators, and an ordinal or percent ending.
NUMBER = (
    r"[$€£]?[0-9]+(?:[.,:][0-9]+)*"
    r"(?:(?i:st|nd|rd|th|'?s)\b|\.?[ºª]|\s?(?:%|[$€£](?![0-9])))?"
)
SYMBOLS = {
    "en": {"&": "and", "+": "plus", "=": "equals", "@": "at", "%": "percent", "°": "degrees"},
    "es": {"&": "y", "+": "más", "=": "igual", "@": "arroba", "%": "por ciento", "°": "grados"},
}
# Singular and plural of the unit, then of its hundredth.
_CURRENCIES = {
    "en": {
        "$": "dollar dollars cent cents",
        "€": "euro euros cent cents",
        "£": "pound pounds penny pence",
    },
    "es": {
        "$": "dólar dólares centavo centavos",
        "€": "euro euros céntimo céntimos",
        "£": "libra libras penique peniques",
    },
}
_THOUSANDS = {
    "en": r"[1-9][0-9]{0,2}(,)[0-9]{3}(?:,[0-9]{3})*(?:\.[0-9]+)?",
    "es": r"[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?",
}
_POINTS = {"en": {".": "point", ",": ""}, "es": {".": "punto", ",": "coma"}}
_LONGEST_CARDINAL = 12  # digits; a longer number is read digit by digit


def read_number(token: str, language: str) -> list[str]:
    """The ways to read aloud a token that matches `NUMBER`, the likeliest first."""
    before, written, after = re.split(r"([0-9](?:.*[0-9])?)", token.lower())
    after = after.strip(" .'\N{NO-BREAK SPACE}")
    grouped = re.fullmatch(_THOUSANDS[language], written)
    digits = written.replace(grouped[1], "") if grouped else written
    sign = before or after
    if sign in _CURRENCIES[language]:
        return _money(digits, _CURRENCIES[language][sign].split(), language)
    if ":" in digits:
        return _time(digits, language)
    if digits.isdigit() and len(digits) <= _LONGEST_CARDINAL:
        if after in ("st", "nd", "rd", "th", "º", "ª"):
            ordinal = num2words(int(digits), lang=language, to="ordinal")
            if after == "ª":
                return [re.sub(r"o\b", "a", ordinal)]
            return list(dict.fromkeys([ordinal, re.sub("(primer|tercer)o$", r"\1", ordinal)]))
        if language == "en" and re.fullmatch("1[1-9][0-9]{2}|20[1-9][0-9]", written):
            year = num2words(int(digits), to="year")
            return [_with_ending(each, after, language) for each in [year, *_whole(digits, "en")]]
    return [_with_ending(each, after, language) for each in _decimal(digits, language)]


def _with_ending(reading: str, ending: str, language: str) -> str:
    if ending == "s" and language == "en":
        return re.sub("y$", "ie", reading) + "s"
    return f"{reading} {SYMBOLS[language].get(ending, '')}"


def _digit_by_digit(digits: str, language: str) -> str:
    return " ".join(num2words(int(digit), lang=language) for digit in digits)


def _whole(digits: str, language: str) -> list[str]:
    spelled = _digit_by_digit(digits, language)
    if len(digits) > _LONGEST_CARDINAL or digits.startswith("0"):
        return [spelled]
    cardinal = num2words(int(digits), lang=language)
    if language == "en":
        readings = [cardinal.replace(" and ", " "), cardinal]
        readings += [re.sub("^one ", "a ", each) for each in readings]
        if len(digits) == 3 and digits[1] != "0":
            readings.append(cardinal.replace(" hundred and ", " "))
    else:  # "uno" and the hundreds agree with their noun
        cardinal = re.sub("uno(?= mil)", "un", cardinal)
        feminine = re.sub("uno$", "una", cardinal).replace("ientos", "ientas")
        readings = [cardinal, re.sub("uno$", "un", cardinal), feminine]
    return list(dict.fromkeys(readings + [spelled] * (len(digits) > 2)))


def _decimal(digits: str, language: str) -> list[str]:
    whole, *rest = re.split("([.,:])", digits)
    tail = ""
    for mark, part in zip(rest[::2], rest[1::2], strict=True):
        by_digit = language == "en" and mark == "."
        reading = _digit_by_digit(part, language) if by_digit else _whole(part, language)[0]
        tail += f" {_POINTS[language].get(mark, '')} {reading}"
    return [reading + tail for reading in _whole(whole, language)]


def _money(digits: str, names: list[str], language: str) -> list[str]:
    def amount(number: str, singular: str, plural: str) -> str:
        reading = re.sub("uno$", "un", _decimal(number, language)[0])
        return f"{reading} {singular if number == '1' else plural}"

    split = re.fullmatch("([0-9]+)[.,]([0-9]{2})", digits)
    if not split:
        return [amount(digits, *names[:2])]
    units, cents = amount(split[1], *names[:2]), split[2].lstrip("0")
    if not cents:
        return [units]
    link = "and" if language == "en" else "con"
    hundredths, bare = amount(cents, *names[2:]), _whole(cents, language)[0]
    if not split[1].strip("0"):
        return [hundredths]
    short = f"{_whole(split[1], language)[0]} {bare}"
    return [f"{units} {link} {hundredths}", f"{units} {bare}", short]


def _time(digits: str, language: str) -> list[str]:
    hour, *rest = (part.lstrip("0") or "0" for part in re.split("[.,:]", digits))
    start = _whole(hour, language)[0]
    if rest == ["0"]:
        return [f"{start} o'clock" if language == "en" else f"{start} en punto", start]
    oh = "oh " if language == "en" else ""
    end = " ".join(oh * (len(part) == 1) + _whole(part, language)[0] for part in rest)
    if language == "en":
        return [f"{start} {end}"]
    named = {"quince": "cuarto", "treinta": "media"}.get(end, end)
    return list(dict.fromkeys([f"{start} {end}", f"{start} y {end}", f"{start} y {named}"]))
