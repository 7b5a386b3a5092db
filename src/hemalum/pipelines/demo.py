"""The demo's synthetic images."""

from pathlib import Path

import numpy as np
import tifffile

from hemalum.errors import UsageError
from hemalum.io.files import atomic
from hemalum.io.images.opening import open_image
from hemalum.phantoms.he import he_phantom
from hemalum.phantoms.ihc import ihc_phantom

HE, IHC = "synthetic-he.tif", "synthetic-ki67.tif"
IHC_SEED = 2


def draw_images(folder: Path) -> tuple[Path, Path, float]:
    """The H&E file, the IHC file, and the true index of the latter."""
    ihc = ihc_phantom(1024, seed=IHC_SEED, positive_share=0.25, clutter=False)
    for path, phantom in (folder / HE, he_phantom()), (folder / IHC, ihc):
        if not path.exists():
            with atomic(path) as scratch:
                per_cm = (1e4 / phantom.mpp,) * 2
                tifffile.imwrite(
                    scratch, phantom.rgb, resolution=per_cm, resolutionunit="CENTIMETER"
                )
        elif not np.array_equal((image := open_image(path)).read(image.box()).rgb, phantom.rgb):
            raise UsageError(f"{path} would be overwritten. Name another folder with -o.")
    return folder / HE, folder / IHC, 100 * float(ihc.positive.mean())
