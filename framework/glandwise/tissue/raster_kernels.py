"""Compiled loops over pixels. The first pixel spans 0 to 1 in x and y."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glandwise.arrays import Bools, Bytes, Floats, Ints
from glandwise.compiled import kernel


@kernel
def area_average(rgb: Bytes, opaque: Bools, xs: Floats, ys: Floats) -> tuple[Bytes, Bools]:
    """The mean opaque colour between the edges `xs` and `ys`, and whether most was opaque.

    An empty `opaque` means that all pixels are. A cell without opaque pixels is white.
    """
    height, width = rgb.shape[:2]
    flat = rgb.reshape(height, width * 3)
    means = np.empty((len(ys) - 1, len(xs) - 1, 3), np.uint8)
    covered = np.empty((len(ys) - 1, len(xs) - 1), np.bool_)
    sums, weights = np.empty(width * 3, np.float32), np.empty(width, np.float32)
    for row in range(len(ys) - 1):
        sums[:] = 0
        weights[:] = 0
        for y in range(int(ys[row]), min(math.ceil(ys[row + 1]), height)):
            share = np.float32(min(ys[row + 1], y + 1) - max(ys[row], y))
            line = flat[y]
            for index in range(width * 3):
                sums[index] += share * np.float32(line[index])
            for x in range(width):
                weights[x] += share
            if opaque.size:
                for x in range(width):
                    if not opaque[y, x]:
                        weights[x] -= share
                        for index in range(3 * x, 3 * x + 3):
                            sums[index] -= share * np.float32(line[index])
        for column in range(len(xs) - 1):
            start, stop = xs[column], xs[column + 1]
            red = green = blue = weight = 0.0
            for x in range(int(start), min(math.ceil(stop), width)):
                part = min(stop, x + 1) - max(start, x)
                red += part * sums[3 * x]
                green += part * sums[3 * x + 1]
                blue += part * sums[3 * x + 2]
                weight += part * weights[x]
            if weight < 1e-3:
                red, green, blue, scale = 255.0, 255.0, 255.0, 1.0
            else:
                scale = 1 / weight
            means[row, column, 0] = min(red * scale + 0.5, 255.0)
            means[row, column, 1] = min(green * scale + 0.5, 255.0)
            means[row, column, 2] = min(blue * scale + 0.5, 255.0)
            cell = (stop - start) * (ys[row + 1] - ys[row])
            covered[row, column] = weight >= max(cell / 2, 1e-3)
    return means, covered


@kernel
def inner_spans(points: Floats, offsets: Ints, shapes: Ints, height: int, width: int) -> Ints:
    """The runs of pixels whose centres lie inside shapes: shape, row, first and end column.

    Shape i is the rings from `shapes[i]` up to `shapes[i + 1]`, which cut holes in each other.
    """
    spans, crossed = [0][:0], np.zeros(height + 1, np.int64)
    for shape in range(len(shapes) - 1):
        rows, columns = [0][:0], [0][:0]
        top, bottom = height, 0
        for ring in range(shapes[shape], shapes[shape + 1]):
            x0, y0 = points[offsets[ring + 1] - 1, 0], points[offsets[ring + 1] - 1, 1]
            for index in range(offsets[ring], offsets[ring + 1]):
                x1, y1 = points[index, 0], points[index, 1]
                first = max(math.ceil(min(y0, y1) - 0.5), 0)
                for row in range(first, min(math.ceil(max(y0, y1) - 0.5), height)):
                    x = x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0)
                    rows.append(row)
                    columns.append(min(max(math.ceil(x - 0.5), 0), width))
                    crossed[row + 1] += 1
                    top, bottom = min(top, row), max(bottom, row + 1)
                x0, y0 = x1, y1
        # Sort the crossings into their rows, and by insertion within a row, which has few.
        for row in range(top, bottom):
            crossed[row + 1] += crossed[row]
        ordered = np.full(len(rows), -1)
        for index in range(len(rows)):
            place = crossed[rows[index] + 1] - 1
            column = columns[index]
            while ordered[place] >= 0:
                if ordered[place] < column:
                    ordered[place], column = column, ordered[place]
                place -= 1
            ordered[place] = column
        for row in range(top, bottom):
            for place in range(crossed[row], crossed[row + 1], 2):
                for value in (shape, row, ordered[place], ordered[place + 1]):
                    spans.append(value)
        crossed[top : bottom + 1] = 0
    return np.array(spans).reshape(-1, 4)


@kernel
def paint_spans(image: NDArray[Any], spans: Ints, values: Ints) -> None:
    for span in range(len(spans)):
        image[spans[span, 1], spans[span, 2] : spans[span, 3]] = values[spans[span, 0]]


@kernel
def look_up_spans(
    spans: Ints, spans_by_row: Ints, by_row: Ints, rows: Ints, columns: Ints, width: int
) -> Ints:
    """For each pixel, the last shape that covers it, from 1, or 0. One row is painted at a time."""
    line, found = np.zeros(width, np.int64), np.zeros(len(rows), np.int64)
    span, painted = 0, -1
    for pixel in by_row:
        if rows[pixel] != painted:
            painted, line[:] = rows[pixel], 0
            while span < len(spans) and spans[spans_by_row[span], 1] <= painted:
                shape, row, first, end = spans[spans_by_row[span]]
                if row == painted:
                    line[first:end] = shape + 1
                span += 1
        found[pixel] = line[columns[pixel]]
    return found


@kernel
def count_spans(field: Bytes, spans: Ints) -> Ints:
    counts = np.zeros(len(spans), np.int64)
    for span in range(len(spans)):
        for pixel in field[spans[span, 1], spans[span, 2] : spans[span, 3]]:
            counts[span] += pixel >> 7
    return counts


@kernel
def draw_lots(mask: Bools, left: int, top: int, seed: int, share: float) -> tuple[Ints, Floats]:
    """The flat indices and lots of the pixels whose lot, in [0, 1), is under `share`.

    The slide is cut into cells of 64 x 64 pixels, and a hash of the seed and a cell's place
    (SplitMix64) shuffles its pixels. So a small change to the mask is a small change to the draw.
    """
    height, width = mask.shape
    indices, lots = [0][:0], [0.0][:0]
    for row in range(top >> 6, (top + height + 63) >> 6):
        for column in range(left >> 6, (left + width + 63) >> 6):
            bits = np.uint64(seed) * np.uint64(0xD1342543DE82EF95) + np.uint64((row << 32) + column)
            bits = (bits + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            key = int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)))
            phase = (key >> 39) / 2.0**24
            for turn in range(min(math.ceil(4096 * share - phase), 4096)):
                place = turn
                for shift in (0, 12, 24):  # each round maps the 4,096 places one to one
                    place = (place * 2533 + (key >> shift & 4095)) & 4095
                    place ^= place >> 6
                y, x = 64 * row + (place >> 6) - top, 64 * column + (place & 63) - left
                if 0 <= y < height and 0 <= x < width and mask[y, x]:
                    indices.append(y * width + x)
                    lots.append((turn + phase) / 4096)
    return np.array(indices), np.array(lots)


@kernel
def near_edge(mask: Bools, points: Floats, scale: float, left: int, top: int) -> Bools:
    """Which points have a pixel that is not in the mask among the nine around them."""
    near = np.ones(len(points), np.bool_)
    for index in range(len(points)):
        x, y = scale * points[index, 0] - left, scale * points[index, 1] - top
        if 1 <= x < mask.shape[1] - 1 and 1 <= y < mask.shape[0] - 1:
            column, inside = np.uint64(x), True
            for row in range(int(y) - 1, int(y) + 2):
                line = mask[row]
                inside &= line[column - np.uint64(1)] & line[column] & line[column + np.uint64(1)]
            near[index] = not inside
    return near
