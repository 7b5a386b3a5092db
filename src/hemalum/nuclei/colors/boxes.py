"""The box classifier (IHC paper, section 2.3)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hemalum.arrays import RGB, Classes, Floats, Integers
from hemalum.kernels import kernel
from hemalum.nuclei.colors.references import References

LEAF = 3
"""In place of an axis, for a box that is not cut."""
UNMARKED = 255


@dataclass(frozen=True, eq=False)
class BoxClassifier:
    """A tree of cuts, as (n, 2) `nodes`: each node, then its lower side, then its upper side.

    A cut is (axis, the least value on its upper side), and a final box is (`LEAF`, its class).
    """

    nodes: Integers

    def classify(self, colours: RGB) -> Classes:
        flat = np.ascontiguousarray(colours).ravel()
        return _look_up(flat, self._table).reshape(colours.shape[:-1])

    @cached_property
    def _table(self) -> Classes:
        """The class of every colour. The few that an image uses stay in the processor's cache."""
        table = np.empty((256, 256, 256), np.uint8)
        pending = [[range(256)] * 3]
        for axis, value in self.nodes.tolist():
            box = pending.pop()
            if axis == LEAF:
                table[tuple(slice(side.start, side.stop) for side in box)] = value
            else:
                lower, upper, cut = box.copy(), box.copy(), max(0, value - box[axis].start)
                lower[axis], upper[axis] = box[axis][:cut], box[axis][cut:]
                pending += [upper, lower]
        return table.ravel()

    def __reduce__(self) -> tuple[type, tuple[Integers]]:
        """The table is quicker to build than to send."""
        return BoxClassifier, (self.nodes,)


def fit_boxes(sample: RGB, references: References) -> BoxClassifier:
    """Cut the space of an image's (n, 3) colours until no box holds references of two classes.

    Each cut lowers the summed squared deviation of the box's colours most. A box with no
    reference takes the class of the nearest reference in the box that it was cut from.
    """
    points = np.full((len(sample) + len(references.colours), 4), UNMARKED, np.uint8)
    points[:, :3] = np.concatenate([sample, references.colours])
    points[len(sample) :, 3] = references.classes
    nodes = np.empty((2 * len(points), 2), np.int32)
    # A path holds at most 255 cuts on each axis.
    pending = np.empty((3 * 256, 3), np.int64)
    return BoxClassifier(nodes[: _grow(points, nodes, pending, np.empty((3, 256, 4)))].copy())


@kernel
def _grow(points: RGB, nodes: Integers, pending: Integers, sums: Floats) -> int:
    """Fill `nodes` and count them. A pending box is a run of points, and its class if known."""
    pending[0, 0], pending[0, 1], pending[0, 2] = 0, len(points), _sole_class(points)
    waiting, count = 1, 0
    while waiting:
        waiting -= 1
        start, stop, kind = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        if kind >= 0:
            nodes[count, 0], nodes[count, 1] = LEAF, kind
        else:
            box = points[start:stop]
            axis, value = _best_cut(box, sums)
            nodes[count, 0], nodes[count, 1] = axis, value
            middle = start + _partition(box, axis, value)
            for first, last in ((middle, stop), (start, middle)):
                kind = _sole_class(points[first:last])
                if kind == UNMARKED:
                    kind = _nearest_class(points[first:last], box)
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = first, last, kind
                waiting += 1
        count += 1
    return count


@kernel
def _sole_class(box: RGB) -> int:
    """The class of all of a box's references; `UNMARKED` if it has none, -1 if they differ."""
    kind = UNMARKED
    for i in range(len(box)):
        if box[i, 3] != UNMARKED and box[i, 3] != kind:
            if kind != UNMARKED:
                return -1
            kind = box[i, 3]
    return kind


@kernel
def _nearest_class(box: RGB, parent: RGB) -> int:
    a = b = c = 0.0
    for i in range(len(box)):
        a, b, c = a + box[i, 0], b + box[i, 1], c + box[i, 2]
    a, b, c = a / len(box), b / len(box), c / len(box)
    least, kind = np.inf, UNMARKED
    for i in range(len(parent)):
        if parent[i, 3] != UNMARKED:
            gap = (parent[i, 0] - a) ** 2 + (parent[i, 1] - b) ** 2 + (parent[i, 2] - c) ** 2
            if gap < least or (gap == least and parent[i, 3] < kind):
                least, kind = gap, parent[i, 3]
    return kind


@kernel
def _best_cut(box: RGB, sums: Floats) -> tuple[int, int]:
    """The drop in spread is n_low n_high / n times the squared distance between the means."""
    sums[:] = 0
    a = b = c = 0.0
    for i in range(len(box)):
        a, b, c = a + box[i, 0], b + box[i, 1], c + box[i, 2]
        for axis in range(3):
            sums[axis, box[i, axis], 3] += 1
            for channel in range(3):
                sums[axis, box[i, axis], channel] += box[i, channel]
    n, best, cut = len(box), 0.0, (0, 0)
    for axis in range(3):
        low = low_a = low_b = low_c = 0.0
        previous = 0
        for value in range(256):
            if sums[axis, value, 3]:
                if low:
                    gap = (n * low_a - low * a) ** 2 + (n * low_b - low * b) ** 2
                    drop = (gap + (n * low_c - low * c) ** 2) / (low * (n - low))
                    if drop > best:
                        best, cut = drop, (axis, (previous + value + 1) // 2)
                low_a, low_b = low_a + sums[axis, value, 0], low_b + sums[axis, value, 1]
                low_c, low = low_c + sums[axis, value, 2], low + sums[axis, value, 3]
                previous = value
    return cut


@kernel
def _partition(box: RGB, axis: int, value: int) -> int:
    lower = 0
    for i in range(len(box)):
        if box[i, axis] < value:
            for k in range(4):
                box[i, k], box[lower, k] = box[lower, k], box[i, k]
            lower += 1
    return lower


@kernel
def _look_up(values: RGB, table: Classes) -> Classes:
    classes = np.empty(len(values) // 3, np.uint8)
    for i in range(len(classes)):
        colour = values[3 * i] << 16 | values[3 * i + 1] << 8 | values[3 * i + 2]
        classes[i] = table[np.uint32(colour)]
    return classes
