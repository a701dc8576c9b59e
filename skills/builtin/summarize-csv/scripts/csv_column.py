"""Reads the cells of a column as numbers, dates or text. A spelling with two readings is never guessed in silence."""

from __future__ import annotations

import datetime
import json
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

MISSING = {"", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "\\n"}
UNIT = r"[$€£¥₹%]|R\$|US\$|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|SEK|NOK|DKK|PLN|kr\.?|zł"
AMOUNT = re.compile(rf"([-+]?) ?({UNIT})? ?([-+]?)([\d.,][\d.,' ]*?(?:[eE][-+]?\d{{1,3}})?) ?({UNIT})?(-?)")
DIGITS = {
    mark: re.compile(
        rf"(\d+|[1-9]\d{{0,2}}(?P<g>[{group}' ])(\d\d(?P=g))*\d{{3}}((?P=g)\d{{3}})*|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, group in ((".", ","), (",", "."))
}
# These can be nothing but a whole number or one with a decimal point.
PLAIN = re.compile(r"-?\d+(\.(?!\d{3}$)\d+)?")
ZERO_LED = re.compile(r"['=\"]*0\d+\"?")
LOOKALIKES = str.maketrans("\u00a0\u202f\u2009’−–．，－", "   '--.,-")
DATE = re.compile(r"(\w{1,9})([-/. ]) ?(\w{1,9})[-/., ] ?(\d{1,4})(?:,?[T ](\d\d?:\d\d.*))?")
MONTHS = "january february march april may june july august september october november december"


class Unreadable(Exception):
    """The file cannot be read without a guess; the message says what would settle it."""


class Number(NamedTuple):
    value: Decimal
    unit: str


def quote(text: str) -> str:
    return json.dumps(text if len(text) <= 60 else text[:59] + "…", ensure_ascii=False)


def is_value(cell: str) -> bool:
    return bool(read_number(cell) or read_date(cell))


def read_number(cell: str) -> dict[str, Number]:
    """Returns the reading under each decimal mark that gives one."""
    if plain := PLAIN.fullmatch(cell):
        return dict.fromkeys("." if plain[1] else ".,", Number(Decimal(cell), ""))
    text = cell.translate(LOOKALIKES).removeprefix("'")
    if text.startswith('="') and text.endswith('"'):
        text = text[2:-1]
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    match = AMOUNT.fullmatch(text)
    if not match or len(sign := match[1] + match[3] + match[6]) > 1:
        return {}
    return {
        mark: Number(
            Decimal(sign + re.sub(rf"[^-+eE\d{mark}]", "", match[4]).replace(",", ".")), match[2] or match[5] or ""
        )
        for mark, digits in DIGITS.items()
        if digits.fullmatch(match[4])
    }


def read_date(cell: str) -> dict[str, str]:
    """Returns the reading, in ISO form, under each order of day and month that gives one."""
    match = DATE.fullmatch(cell)
    if not match:
        return {}
    first, separator, second, third, time = match.groups()
    if len(first) == 4 and first.isdigit():
        orders = dict.fromkeys(("dmy", "mdy"), (first, second, third))
    elif len(third) == 4 or len(third) == 2 and separator != " " and len(second) + len(first) > 3 * (separator == "."):
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
        if not (first + second).isdigit() or separator == ".":
            orders = dict.fromkeys(orders, orders["dmy" if first.isdigit() else "mdy"])
    else:
        return {}
    readings = {}
    for order, (year, month, day) in orders.items():
        named = [i for i, name in enumerate(MONTHS.split(), 1) if len(month) > 2 and name.startswith(month.lower())]
        try:
            century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
            date = datetime.date(century + int(year), named[0] if named else int(month), int(day))
        except ValueError:
            continue
        readings[order] = f"{date} {time}" if time else str(date)
    return readings


@dataclass
class Column:
    name: str
    cells: list[str]
    lines: list[int]
    counts: Counter[str] = field(init=False)
    numbers: dict[str, Decimal] = field(default_factory=dict)
    dates: dict[str, str] = field(default_factory=dict)
    unit: str = ""

    def __post_init__(self) -> None:
        self.counts = Counter(self.cells)
        self.present = [cell for cell in self.counts if cell.lower() not in MISSING]
        # marks has, for each decimal mark, a cell that can be read with no other; doubt is one that reads two ways.
        self.marks: dict[str, str] = {}
        self.doubt = ""
        numeric = []
        for cell in self.present:
            readings = read_number(cell)
            if len(readings) == 1:
                self.marks.setdefault(next(iter(readings)), cell)
            elif readings and readings["."] != readings[","]:
                self.doubt = self.doubt or cell
            if readings:
                numeric.append(cell)
        # Postcodes and account numbers would lose their zeros as numbers.
        self.is_numeric = self.is_most(numeric) and not any(map(ZERO_LED.fullmatch, numeric))
        if not self.is_numeric:
            self.marks = {}

    def count(self, cells: list[str]) -> int:
        return sum(self.counts[cell] for cell in cells)

    def is_most(self, cells: list[str]) -> bool:
        return 2 * self.count(cells) > self.count(self.present)

    def cite(self, cell: str) -> str:
        return f"line {self.lines[self.cells.index(cell)]} {quote(cell)}"

    def settle_numbers(self, given: str | None, usual: str | None, notes: list[str]) -> None:
        """given is the user's decimal mark; usual is the one that the rest of the file suggests."""
        if not given and len(self.marks) > 1:
            raise Unreadable(
                f"{self.name} is ambiguous: {self.cite(self.marks['.'])} has a decimal point and "
                f"{self.cite(self.marks[','])} a decimal comma; correct one, or give --decimal point or --decimal comma"
            )
        mark = given or next(iter(self.marks), None)
        if not mark and (doubt := self.doubt):
            if not usual:
                raise Unreadable(
                    f"{self.name} is ambiguous: {self.cite(doubt)} may have decimals or thousands; "
                    "give --decimal point or --decimal comma"
                )
            mark = usual
            notes.append(f"{self.name}: {self.cite(doubt)} was read as {read_number(doubt)[mark].value}; see --decimal")
        chosen = {cell: number for cell in self.present if (number := read_number(cell).get(mark or "."))}
        units = {number.unit for number in chosen.values() if number.value}
        if len(units - {""}) > 1 or {"", "%"} <= units:
            notes.append(
                f"{self.name} mixes units ({', '.join(sorted(u or 'none' for u in units))}), so it is not summed"
            )
            return
        self.unit = max(units, default="")
        self.numbers = {cell: number.value for cell, number in chosen.items()}
        self.note_strays([cell for cell in self.present if cell not in chosen], "numbers", notes)
        if re.search(r"date|datum|day", self.name, re.I) and all(20000 < n < 60000 for n in self.numbers.values()):
            notes.append(f"{self.name} may hold spreadsheet dates, which count days from 1899-12-30")

    def settle_dates(self, given: str | None, notes: list[str]) -> None:
        readings = {cell: r for cell in self.present if (r := read_date(cell))}
        if not self.is_most(list(readings)):
            return
        orders = {given} if given else {next(iter(r)) for r in readings.values() if len(r) == 1}
        doubt = next((cell for cell, r in readings.items() if r.get("dmy") != r.get("mdy")), None)
        if doubt and len(orders) != 1:
            notes.append(
                f"{self.name} is ambiguous, so it is kept as text: {self.cite(doubt)} does not settle whether "
                "the day or the month comes first in every row; give --dates dmy or --dates mdy"
            )
            return
        order = next(iter(orders), "dmy")
        self.dates = {cell: r[order] for cell, r in readings.items() if order in r}
        self.note_strays([cell for cell in self.present if cell not in self.dates], "dates", notes)

    def note_strays(self, strays: list[str], kind: str, notes: list[str]) -> None:
        if strays:
            shown = ", ".join(self.cite(cell) for cell in strays[:3])
            notes.append(f"{self.name}: {self.count(strays)} left out as not {kind}: {shown}")

    def note_lookalikes(self, notes: list[str]) -> None:
        seen: dict[str, str] = {}
        for cell in self.present:
            other = seen.setdefault(" ".join(unicodedata.normalize("NFKC", cell).casefold().rstrip(".").split()), cell)
            if other != cell:
                notes.append(f"{self.name}: look-alikes are counted apart, as {self.cite(other)} and {self.cite(cell)}")
                return

    def plain(self, cell: str) -> str:
        if self.numbers:
            return format(self.numbers[cell], "f") if cell in self.numbers else ""
        return self.dates.get(cell, "") if self.dates else cell
