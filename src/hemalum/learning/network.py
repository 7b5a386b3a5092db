"""Running a trained network. Only ONNX Runtime is needed."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats
from hemalum.color.density import density_table
from hemalum.kernels import kernel
from hemalum.learning.architecture import OUTPUT_STRIDE

SIDE_MULTIPLE = 16
"""Enough halvings for a network of four levels."""


@dataclass(frozen=True)
class Network:
    onnx: bytes

    def __call__(self, rgb: RGB, white: Floats) -> Floats:
        """(outputs, ceil(h / 2), ceil(w / 2)) maps."""
        height, width = rgb.shape[:2]
        below, beside = -height % SIDE_MULTIPLE, -width % SIDE_MULTIPLE
        if below or beside:
            rgb = cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REPLICATE)
        [maps] = open_session(self.onnx).run(None, {"image": network_input(rgb, white)[None]})
        return maps[0, :, : -(-height // OUTPUT_STRIDE), : -(-width // OUTPUT_STRIDE)]


@lru_cache(maxsize=4)
def open_session(onnx: bytes) -> Any:
    """One session serves all threads, and starts none of its own."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])


def network_input(rgb: RGB, white: Floats) -> Floats:
    """(3, h, w) roots of optical density, which let faint and black nuclei share one range."""
    table = 4 * np.sqrt(density_table(white).clip(max=1.8) + np.float32(0.01)) - np.float32(1.4)
    planes = np.empty((3, *rgb.shape[:2]), np.float32)
    _look_up_planes(np.ascontiguousarray(rgb).ravel(), table, planes.reshape(3, -1))
    return planes


@kernel
def _look_up_planes(values: RGB, table: Floats, planes: Floats) -> None:
    for i in range(planes.shape[1]):
        for channel in range(3):
            planes[channel, i] = table[values[3 * i + channel], channel]
