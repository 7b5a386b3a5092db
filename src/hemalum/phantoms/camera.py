"""What a microscope and its camera do to the light that passed a section."""

import cv2
import numpy as np

from hemalum.arrays import RGB, Floats
from hemalum.phantoms.canvas import Canvas


def photograph(canvas: Canvas, density: Floats, *, is_scan: bool) -> tuple[RGB, Floats]:
    """The picture of (h, w, 3) optical densities, and the colour of its bare light."""
    light = canvas.blur(np.exp(-np.log(10, dtype=np.float32) * density), canvas.around(0.12, 0.8))
    if not is_scan:
        flare = canvas.around(0.015, 0.18)
        light = flare + (1 - flare) * light
    else:  # Scanners smooth faint texture away, sharpen edges, and push dark tones to black.
        light = cv2.bilateralFilter(light, 5, canvas.around(0.01, 0.15), 0.8 / canvas.mpp)
        light += canvas.between(0, 0.8) * (light - canvas.blur(light, canvas.between(0.6, 1.2)))
        black = canvas.between(0, 0.14)
        light = (light - black) / (1 - black)
    white = canvas.between(175, 252) * np.exp(canvas.random.normal(0, 0.03, 3))
    vignette = 1 - canvas.around(0.003, 0.05) * np.abs(canvas.noise(150))
    grain = canvas.noise(canvas.between(0.5, 1)) * canvas.around(0.3, 3)
    exposed = light * vignette[..., None] * white.astype(np.float32) + grain[..., None]
    rgb = exposed.clip(0, 255).round().astype(np.uint8)
    if canvas.chance(0.6):
        rgb = _compress(canvas, rgb)
    return rgb, white.clip(max=255)


def _compress(canvas: Canvas, rgb: RGB) -> RGB:
    """JPEG acts at the camera's own scale, which is seldom coarser than 0.5 um/px."""
    side = round(canvas.size * max(1, canvas.mpp / canvas.between(0.3, 0.7)))
    large = cv2.resize(rgb[..., ::-1], (side, side), interpolation=cv2.INTER_LANCZOS4)
    _, jpeg = cv2.imencode(".jpg", large, [cv2.IMWRITE_JPEG_QUALITY, int(canvas.between(55, 95))])
    decoded = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
    return cv2.resize(decoded, rgb.shape[:2], interpolation=cv2.INTER_AREA)
