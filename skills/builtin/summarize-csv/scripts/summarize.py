"""Print the columns and statistics of a CSV file, and whatever had to be assumed to read it."""

from __future__ import annotations

import argparse
import csv
import decimal
import io
import statistics
import sys
from decimal import Decimal

import csv_table
from csv_column import Column, Unreadable, quote

MAX_GROUPS = 30
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "pipe": "|", "colon": ":"}


def figure(number: Decimal) -> str:
    return format(number.normalize() + 0, "f")


def mean(values: list[Decimal]) -> str:
    return figure(Decimal(format(sum(values) / Decimal(len(values)), ".10g")))


def describe(column: Column) -> str:
    if column.numbers:
        values = [column.numbers[cell] for cell in column.cells if cell in column.numbers]
        text = (
            f"{len(values)} numbers{column.unit and ' in ' + column.unit}, min {figure(min(values))}, "
            f"median {figure(statistics.median(values))}, mean {mean(values)}, "
            f"max {figure(max(values))}, sum {figure(sum(values, Decimal()))}"
        )
    elif column.dates:
        days = [date[:10] for date in column.dates.values()]
        text = f"{column.count(list(column.dates))} dates, {min(days)} to {max(days)}"
    else:
        commonest = sorted(column.present, key=lambda cell: (-column.counts[cell], cell))[:5]
        text = ", ".join(
            [f"text, {len(column.present)} distinct"] + [f"{quote(cell)} ({column.counts[cell]})" for cell in commonest]
        )
    if missing := len(column.cells) - column.count(column.present):
        spellings = [quote(cell) for cell in sorted(set(column.counts) - set(column.present) - {""})]
        text += f"; {missing} missing" + (f" (counting {', '.join(spellings)})" if spellings else "")
    return f"{column.name}: {text}"


def describe_groups(columns: list[Column], name: str) -> list[str]:
    key = next((c for c in columns if c.name == name), None)
    key = key or next((c for c in columns if c.name.lower() == name.lower()), None)
    if key is None:
        raise Unreadable(f"there is no column {quote(name)}; use one of {', '.join(c.name for c in columns)}")
    groups: dict[str, list[int]] = {}
    for index, cell in enumerate(key.cells):
        groups.setdefault(key.plain(cell), []).append(index)
    lines = [f"By {key.name}:"]
    for label in sorted(groups, key=lambda label: (-len(groups[label]), label))[:MAX_GROUPS]:
        parts = [f"{len(groups[label])} rows"]
        for column in columns:
            values = [column.numbers[column.cells[i]] for i in groups[label] if column.cells[i] in column.numbers]
            if values and column is not key:
                parts.append(f"{column.name} sum {figure(sum(values, Decimal()))}, mean {mean(values)}")
        lines.append(f"  {quote(label)}: {'; '.join(parts)}")
    if len(groups) > MAX_GROUPS:
        lines.append(f"  and {len(groups) - MAX_GROUPS} more groups; use --clean and pandas to see all")
    return lines


def write_clean(columns: list[Column], path: str) -> None:
    # Never over an existing file, which might be the user's only copy.
    with open(path, "x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(column.name for column in columns)
        writer.writerows(zip(*(map(column.plain, column.cells) for column in columns)))


def summarize(options: argparse.Namespace) -> list[str]:
    notes: list[str] = []
    delimiter = DELIMITERS.get(options.delimiter, options.delimiter)
    table = csv_table.read(options.file, options.encoding, delimiter, options.header_line, notes)
    lines = [row.line for row in table.rows]
    columns = [Column(name, [row.cells[i] for row in table.rows], lines) for i, name in enumerate(table.names)]

    marks = {mark for column in columns for mark in column.marks}
    # Where the decimal mark is a comma, spreadsheets do not also separate with commas.
    if not marks and table.delimiter == ",":
        marks = {"."}
    given = {"point": ".", "comma": ","}.get(options.decimal)
    for column in columns:
        if column.is_numeric:
            column.settle_numbers(given, min(marks) if len(marks) == 1 else None, notes)
        else:
            column.settle_dates(options.dates, notes)
        if not column.numbers and not column.dates:
            column.note_lookalikes(notes)

    report = [f"{len(table.rows)} rows, {len(columns)} columns", *map(describe, columns)]
    if options.by:
        report += describe_groups(columns, options.by)
    if options.clean:
        write_clean(columns, options.clean)
        report.append(f"Wrote {options.clean}")
    return report + [f"Note: {note}" for note in notes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--by", metavar="COLUMN", help="also give sums and means for each value of this column")
    parser.add_argument("--clean", metavar="NEW_FILE", help="write a copy with commas, decimal points and ISO dates")
    parser.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    parser.add_argument("--dates", choices=["dmy", "mdy"], help="whether the day or the month comes first")
    parser.add_argument("--delimiter", choices=[*DELIMITERS, *DELIMITERS.values()], metavar="|".join(DELIMITERS))
    parser.add_argument("--header-line", type=int, metavar="N", help="the line of the column names; 0 for none")
    parser.add_argument("--encoding", help="such as cp1251 or shift_jis")
    options = parser.parse_args()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    decimal.getcontext().prec = 60  # sums of long numbers stay exact
    try:
        print("\n".join(summarize(options)))
    except Unreadable as error:
        sys.exit(f"{options.file}: {error}")
    except FileExistsError:
        sys.exit(f"{options.clean} exists; give --clean a new name")
    except OSError as error:
        sys.exit(f"{error.filename or options.file}: {error.strerror}")


if __name__ == "__main__":
    main()
