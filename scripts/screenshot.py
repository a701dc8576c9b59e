#!/usr/bin/env python3
"""Draw ANSI text from standard input as a PNG of a terminal window.

    tmux capture-pane -e -N -p | scripts/screenshot.py screen.png

Needs Pillow and DejaVu Sans Mono (Debian: python3-pil and fonts-dejavu-core). Characters that DejaVu
lacks come from any installed font that fontconfig finds for them.
"""

from __future__ import annotations

import argparse
import functools
import re
import shutil
import subprocess
import sys
import unicodedata
from dataclasses import dataclass, replace

from PIL import Image, ImageDraw, ImageFilter, ImageFont

Colour = tuple[int, int, int]
Box = tuple[int, int, int, int]

# Text, background, then the 16 colours.
DARK = (
    "dcdad2 171e24 171e24 d9695f 7fb572 d4ad6a 6a9bd1 b58bc4 5ab3ae c9c7bf "
    "66737c f08c80 9ccb8f f0c674 8db8e8 cfa8dc 6cc5c0 ffffff"
)
LIGHT = (
    "29343b fdfbf6 29343b b5382e 35702c 8c5e14 255fa6 82459c 0b7078 c9c7bf "
    "78838a d9574a 4c9140 b07d1e 3d7cc9 a060bb 1a929b ffffff"
)
ESCAPE = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\[[0-?]*[ -/]*[@-~]|\x1b\].*?(?:\x07|\x1b\\)|(.)", re.DOTALL)
# The weight of each arm of a box-drawing character: left, right, up, down.
ARMS = {
    entry[0]: tuple(int(weight) for weight in entry[1:])
    for entry in re.findall(
        r"\S+",
        "─1100 │0011 ┌0101 ┐1001 └0110 ┘1010 ├0111 ┤1011 ┬1101 ┴1110 ┼1111 ╴1000 ╶0100 ╵0010 ╷0001 "
        "━2200 ┃0022 ┏0202 ┓2002 ┗0220 ┛2020 ┣0222 ┫2022 ┳2202 ┻2220 ╋2222 ┠0122 ┨1022",
    )
}
# The way that a rounded corner's arms point.
CORNERS = {"╭": (1, 1), "╮": (-1, 1), "╰": (1, -1), "╯": (-1, -1)}
# The part of the cell that a block fills, in eighths.
BLOCKS = {
    "▀": (0, 0, 8, 4),
    "▐": (4, 0, 8, 8),
    "▕": (7, 0, 8, 8),
    **{chr(0x2580 + n): (0, 8 - n, 8, 8) for n in range(1, 9)},
    **{chr(0x2590 - n): (0, 0, n, 8) for n in range(1, 8)},
}
SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75}
ATTRIBUTES = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "reverse", 9: "struck"}


@dataclass(frozen=True)
class Pen:
    fg: Colour
    bg: Colour
    attributes: frozenset[str] = frozenset()

    def colours(self) -> tuple[Colour, Colour]:
        fg, bg = (self.bg, self.fg) if "reverse" in self.attributes else (self.fg, self.bg)
        return (mix(bg, fg, 0.6) if "dim" in self.attributes else fg), bg


@dataclass
class Cell:
    text: str
    column: int
    width: int
    pen: Pen


def mix(a: Colour, b: Colour, share: float) -> Colour:
    red, green, blue = (round(x + (y - x) * share) for x, y in zip(a, b))
    return red, green, blue


def indexed(n: int, palette: list[Colour]) -> Colour:
    if n < 16:
        return palette[n]
    if n >= 232:
        return (grey := 8 + 10 * (n - 232)), grey, grey
    red, green, blue = (level and 55 + 40 * level for level in ((n - 16) // 36, (n - 16) // 6 % 6, (n - 16) % 6))
    return red, green, blue


def apply_sgr(pen: Pen, parameters: str, plain: Pen, palette: list[Colour]) -> Pen:
    parameters = re.sub(r"\b4:[1-5]", "4", parameters).replace("::", ":")
    codes = (int(code or 0) for code in re.split("[;:]", parameters))
    for code in codes:
        colour = None
        if code == 0:
            pen = plain
        elif code in ATTRIBUTES:
            pen = replace(pen, attributes=pen.attributes | {ATTRIBUTES[code]})
        elif code - 20 in ATTRIBUTES:
            pen = replace(pen, attributes=pen.attributes - {ATTRIBUTES[code - 20], "bold" if code == 22 else ""})
        elif code in (38, 48, 58):
            direct = next(codes, 0) == 2
            colour = (next(codes, 0), next(codes, 0), next(codes, 0)) if direct else indexed(next(codes, 0), palette)
        elif code in (39, 49):
            colour = plain.fg if code == 39 else plain.bg
        elif code // 10 in (3, 4, 9, 10):
            colour = palette[code % 10 + (8 if code >= 90 else 0)]
        if colour and code != 58:
            pen = replace(pen, fg=colour) if code // 10 in (3, 9) else replace(pen, bg=colour)
    return pen


def parse(text: str, plain: Pen, palette: list[Colour]) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[]]
    pen, column = plain, 0
    for match in ESCAPE.finditer(text.removesuffix("\n")):
        parameters, char = match.groups()
        row = rows[-1]
        if parameters is not None:
            pen = apply_sgr(pen, parameters, plain, palette)
        elif char == "\n":
            rows.append([])
            column = 0
        elif char == "\t":
            column += 8 - column % 8
        elif char is None or char < " ":
            continue
        elif row and (unicodedata.category(char) in ("Mn", "Me", "Cf") or row[-1].text.endswith("\u200d")):
            row[-1].text += char
        else:
            row.append(Cell(char, column, 2 if unicodedata.east_asian_width(char) in "WF" else 1, pen))
            column += row[-1].width
    return rows


@functools.cache
def mono(size: int, bold: bool = False, italic: bool = False) -> ImageFont.FreeTypeFont:
    style = "Bold" * bold + "Oblique" * italic
    try:
        return ImageFont.truetype(f"DejaVuSansMono{'-' * bool(style)}{style}.ttf", size)
    except OSError:
        if style:
            return mono(size)
        sys.exit("screenshot: DejaVu Sans Mono is not installed (Debian: fonts-dejavu-core)")


@functools.cache
def font_for(char: str, size: int, bold: bool, italic: bool) -> ImageFont.FreeTypeFont:
    for font in (mono(size, bold, italic), mono(size)):
        if bytes(font.getmask(char)) != bytes(font.getmask("\U0010ffff")):
            return font
    if shutil.which("fc-list"):
        query = ["fc-list", "--format=%{file}\n", f":charset={ord(char):x}:outline=true"]
        for path in sorted(subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()):
            return ImageFont.truetype(path, size)
    return mono(size)


def draw_shape(draw: ImageDraw.ImageDraw, char: str, box: Box, fg: Colour, bg: Colour, stroke: int) -> bool:
    """Draw lines and blocks to the cell's very edges, which a font's own do not reach."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    x, y = left + (width - stroke) // 2, top + (height - stroke) // 2

    def fill(x0: int, y0: int, x1: int, y1: int, colour: Colour = fg) -> None:
        if x0 < x1 and y0 < y1:
            draw.rectangle((x0, y0, x1 - 1, y1 - 1), fill=colour)

    if char in ARMS:
        for side, weight in enumerate(ARMS[char]):
            if weight:
                extra = (weight - 1) * max(stroke // 2, 1)
                arm = [x - extra, y - extra, x + stroke + extra, y + stroke + extra]
                edge = (0, 2, 1, 3)[side]
                arm[edge] = box[edge]
                fill(arm[0], arm[1], arm[2], arm[3])
    elif char in CORNERS:
        dx, dy = CORNERS[char]
        radius = width // 2
        x0 = x if dx > 0 else x + stroke - 2 * radius
        y0 = y if dy > 0 else y + stroke - 2 * radius
        start = {"╯": 0, "╰": 90, "╭": 180, "╮": 270}[char]
        draw.arc((x0, y0, x0 + 2 * radius - 1, y0 + 2 * radius - 1), start, start + 90, fill=fg, width=stroke)
        fill(x0 + radius if dx > 0 else left, y, right if dx > 0 else x0 + radius, y + stroke)
        fill(x, y0 + radius if dy > 0 else top, x + stroke, bottom if dy > 0 else y0 + radius)
    elif char in BLOCKS:
        x0, y0, x1, y1 = BLOCKS[char]
        fill(left + width * x0 // 8, top + height * y0 // 8, left + width * x1 // 8, top + height * y1 // 8)
    elif char in SHADES:
        fill(*box, mix(bg, fg, SHADES[char]))
    else:
        return False
    return True


def draw_screen(rows: list[list[Cell]], columns: int, plain: Pen, size: int) -> Image.Image:
    width, height, stroke = round(mono(size).getlength("M")), 2 * round(size * 0.64), max(size // 14, 1)
    image = Image.new("RGB", (columns * width, len(rows) * height), plain.bg)
    draw = ImageDraw.Draw(image)
    cells = [
        (cell, (cell.column * width, y * height, (cell.column + cell.width) * width, (y + 1) * height))
        for y, row in enumerate(rows)
        for cell in row
    ]
    for cell, (left, top, right, bottom) in cells:  # first, so that none covers a neighbour's overhang
        draw.rectangle((left, top, right - 1, bottom - 1), fill=cell.pen.colours()[1])
    for cell, box in cells:
        (fg, bg), attributes = cell.pen.colours(), cell.pen.attributes
        left, top, right, _ = box
        baseline = top + round(height * 0.77)
        if cell.text != " " and not draw_shape(draw, cell.text, box, fg, bg, stroke):
            font = font_for(cell.text[0], size, "bold" in attributes, "italic" in attributes)
            draw.text(((left + right) / 2, baseline), cell.text, font=font, fill=fg, anchor="ms")
        for name, y in (("underline", baseline + 2 * stroke), ("struck", baseline - size // 3)):
            if name in attributes:
                draw.rectangle((left, y, right - 1, y + stroke - 1), fill=fg)
    return image


def draw_window(screen: Image.Image, title: str, plain: Pen, size: int) -> Image.Image:
    margin, padding, bar, radius = 2 * size, size * 3 // 4, size * 9 // 4, size * 2 // 3
    right, bottom = margin + screen.width + 2 * padding, margin + bar + screen.height + padding
    image = Image.new("RGBA", (right + margin, bottom + margin))
    ImageDraw.Draw(image).rounded_rectangle((margin, margin + radius, right, bottom + radius // 2), radius, "#00000070")
    image = image.filter(ImageFilter.GaussianBlur(size * 0.6))
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((margin, margin, right, bottom), radius, plain.bg, mix(plain.bg, plain.fg, 0.2))
    middle, dot = margin + bar // 2, size * 2 // 5
    for i, colour in enumerate(("#ec6a5e", "#f4bf4f", "#61c554")):
        x = margin + padding + dot + i * size * 4 // 3
        draw.ellipse((x - dot, middle - dot, x + dot, middle + dot), fill=colour)
    draw.text(
        (image.width / 2, middle), title, font=mono(size * 6 // 7), fill=mix(plain.bg, plain.fg, 0.6), anchor="mm"
    )
    image.paste(screen, (margin + padding, margin + bar))
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", help="the PNG file to write")
    parser.add_argument("--title", default="sandpiper")
    parser.add_argument("--light", action="store_true", help="draw a light terminal")
    parser.add_argument("--size", type=int, default=24, help="font size in pixels (default 24)")
    parser.add_argument("--columns", type=int, default=0, help="least width (default: the longest line's)")
    args = parser.parse_args()
    if args.size < 6:
        parser.error("--size must be at least 6")

    fg, bg, *palette = ((r, g, b) for r, g, b in map(bytes.fromhex, (LIGHT if args.light else DARK).split()))
    plain = Pen(fg, bg)
    rows = parse(sys.stdin.buffer.read().decode(errors="replace"), plain, palette)
    if not any(rows):
        parser.error("standard input is empty; pipe in the output of `tmux capture-pane -e -N -p`")
    columns = max(args.columns, *(row[-1].column + row[-1].width for row in rows if row))
    window = draw_window(draw_screen(rows, columns, plain, args.size), args.title, plain, args.size)
    try:
        window.save(args.output, "PNG", optimize=True)
    except OSError as error:
        sys.exit(f"screenshot: cannot write {args.output}: {error.strerror}")


if __name__ == "__main__":
    main()
