"""Telling numbers that were left as text from labels that happen to be written in digits.

Read as labels, measurements lose their order and nearly all differ, so they look independent of
everything. Only a column's distinct entries are judged.
"""

import re
from collections import Counter
from itertools import filterfalse
from typing import Any

import numpy as np

from condep._input.block import Block

_SIGN = "[-+−]"
_CURRENCY = r"(?:[A-Z]{0,2}[$¢£¤¥₠-₿]|(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|Rs\.?|kr\.?)(?=\s))"
_NUMBER = re.compile(
    rf"""\(?{_SIGN}?(?:{_CURRENCY}\s?{_SIGN}?)?
    (?: (?:0|[1-9]\d*) (?:[.,]\d*)?
      | [1-9]\d{{0,2}} (?P<gap>[,.'’\s]) (?:\d{{2,3}}(?P=gap))* \d{{3}} (?:(?!(?P=gap))[.,]\d+)?
      | [.,]\d+ )
    (?:[eE]{_SIGN}?\d+)?
    (?: \s?(?:%|{_CURRENCY}) | (?P<unit>\s[^\W\d_][^\s\d]*|(?:°|[^\W\d_])[^\s\d]+|°) )?\)?""",
    re.VERBOSE,
)
# What files write for "no value": punctuation, a spreadsheet's error, or an abbreviation.
_GAP = re.compile(r"\W*|#.*[!?]|\W*(?:n\W?[ad]|nan|null|\\n|inf)\W*", re.IGNORECASE)
# No measurement is padded with zeros or starts with a letter, as "02139" and "V45" do.
_CODE = re.compile(r"0\d+(?:\.\d+)?|[^\W\d_]+[-_]?\d.*|\d+[^\W\d_]\d*")

_SAMPLE = 32
# With fewer values than these, little is lost by reading them as labels. Whole numbers need
# more, as sets such as "1", ..., "22", "X" are common.
_FEWEST_MEASUREMENTS = 10
_FEWEST_WHOLE_NUMBERS = 40
_NUMBERS_PER_WORD = 4
_NUMBERS_PER_CODE = 50
_MOST_NEGATIVE_CODES = 3
_SHORTEST_POSTCODE = 5


def refuse_numbers_as_text(block: Block, where: str) -> None:
    """Raise if a column of plain strings is really one of numbers."""
    if block.is_text and (entry := _offender(block.levels, len(block.values))) is not None:
        raise ValueError(
            f"{where} holds numbers as text, such as {entry!r}; convert it to numbers, as with "
            "the na_values, decimal and thousands options of pandas.read_csv, or to a "
            "categorical if its entries are labels"
        )


def _offender(levels: Any, rows: int) -> str | None:
    """The entry that best shows why the column was not read as numbers. None for labels."""
    # A glance settles most columns, however many levels they have.
    sample = [entry.strip() for entry in _strings(levels[:: len(levels) // _SAMPLE + 1])]
    if len(levels) < 2 or 4 * sum(bool(_NUMBER.fullmatch(entry)) for entry in sample) < len(sample):
        return None
    entries = _strings(levels)
    gaps, codes, words, written = _sort_out([*filterfalse(_is_whole, entries)])
    if len(written) <= _MOST_NEGATIVE_CODES and all(_is_whole(e.lstrip("-")) for e in written):
        # Ids and cluster labels often have a few negative codes for "none".
        written = []
    if not (gaps or words or written):
        return None
    numbers = len(entries) - len(gaps) - len(codes) - len(words)
    if numbers < _NUMBERS_PER_WORD * len(words):
        return None
    if written:
        is_number = numbers >= max(
            2 if gaps else _FEWEST_MEASUREMENTS, _NUMBERS_PER_CODE * len(codes)
        )
    else:
        is_number = not codes and numbers >= (_FEWEST_WHOLE_NUMBERS if words else 2)
    if not is_number or _are_postcodes(entries, {*gaps, *words}, rows):
        return None
    return (gaps or words or codes or written)[0]


def _strings(levels: Any) -> list[str]:
    items = levels if isinstance(levels, list) else np.asarray(levels, dtype=object).tolist()
    if items and isinstance(items[0], bytes):
        return [item.decode(errors="replace") for item in items]
    return items


def _is_whole(entry: str) -> bool:
    return entry.isdecimal() and (entry[0] != "0" or entry == "0")


def _sort_out(entries: list[str]) -> tuple[list[str], list[str], list[str], list[str]]:
    """Marks of a gap, codes, other words, and numbers written with more than digits."""
    gaps, codes, words = list[str](), list[str](), list[str]()
    units: dict[str, str | None] = {}
    for entry in entries:
        bare = entry.strip()
        # Telephone numbers start with a plus.
        if _is_whole(bare.removeprefix("+")):
            continue
        if number := _NUMBER.fullmatch(bare):
            units[entry] = number["unit"]
        else:
            (gaps if _GAP.fullmatch(bare) else codes if _CODE.fullmatch(bare) else words).append(
                entry
            )
    # Measurements share their unit, unlike "1 May" and "2 June".
    shared = {None, *(unit for unit, _ in Counter(units.values()).most_common(1))}
    words += [entry for entry, unit in units.items() if unit not in shared]
    return gaps, codes, words, [entry for entry, unit in units.items() if unit in shared]


def _are_postcodes(entries: list[str], strays: set[str], rows: int) -> bool:
    """Long numbers of one length that recur without being round are no measurements."""
    digits = [entry.replace(" ", "") for entry in entries if entry not in strays]
    return (
        rows >= 2 * len(digits)
        and len(digits[0]) >= _SHORTEST_POSTCODE
        and all(entry.isdecimal() and len(entry) == len(digits[0]) for entry in digits)
        and 2 * sum(entry.endswith("0") for entry in digits) < len(digits)
    )
