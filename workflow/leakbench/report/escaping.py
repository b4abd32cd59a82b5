"""Keeps text as text in spreadsheets, Markdown and LaTeX. Jinja does the same for HTML."""

import re
import unicodedata

_FORMULA = re.compile(r"'*(?:\s*(?:[=@]|[+-](?!(?:[\d.]+(?:e[+-]?\d+)?|inf)\Z))|[\t\r])")
_MARKUP = re.compile(r"[\\`*_<>|$&~#]|(?<=\])[(\[:]")

_LATEX = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{character: "{" + character + "}" for character in "[]*"},  # arguments of a preceding \\
    **{character: f"${character}$" for character in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "√": r"$\surd$",
    "λ": r"$\lambda$",  # Unicode spells it "lamda"
    "ο": "o",
}
_LATEX_KNOWS = "–—‘’“”†‡·×±°²³µ…→ßæÆøØœŒłŁ"
_LATEX_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")


def spreadsheet(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet(cell: object) -> object:
    return cell.removeprefix("'") if isinstance(cell, str) and _FORMULA.match(cell) else cell


def markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def latex(text: str) -> str:
    """For pdflatex with no packages. A character that it lacks is given by its code point."""
    characters = unicodedata.normalize("NFC", " ".join(text.split()))
    return re.sub("-(?=-)", "-{}", "".join(map(_latex_character, characters)))


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if " " <= character <= "~" or character in _LATEX_KNOWS:
        return character
    if character < "ƀ" and _LATEX_ACCENTED.fullmatch(unicodedata.normalize("NFD", character)):
        return character
    if "α" <= character <= "ω":
        return f"$\\{unicodedata.name(character).split()[-1].lower()}$"
    return f"(U+{ord(character):04X})"
