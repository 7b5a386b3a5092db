"""How long the viewer keeps a user waiting, on a synthetic slide with a million nuclei.

python benchmarks/viewer.py [--nuclei N]

It starts `hemalum view` and times whole requests by the clock. Drawing in the browser is not
included. The exit status is 1 if a limit is missed.
"""

import argparse
import http.client
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import tifffile

from hemalum.figures.overlay import encode_jpeg
from hemalum.geometry.box import Box
from hemalum.geometry.outlines import trace_outlines
from hemalum.io.images.opening import open_image
from hemalum.io.store import Store
from hemalum.phantoms.ihc import POSITIVE_DAB, ihc_phantom
from hemalum.pipelines.jobs import update_entry
from hemalum.results.count import CountResult
from hemalum.results.ledger import Ledger
from hemalum.results.nucleus_chunks import STORED, put_nuclei
from hemalum.results.run import COUNT, Run
from hemalum.settings.count import CountSettings
from hemalum.tissue.mask import Ground

FIELD, MPP, CELL = 512, 0.5, 8
SCREEN = (1400, 1000)
REPEATS = 15
LEAST_KEPT = 0.5
"""Each field keeps a share of its nuclei, from this to all, as real fields differ."""


def write_slide(path, rgb, fields):
    """One field, repeated. Each tile is the same, so it is encoded once."""
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for step in (1, 4, 16):
            small = cv2.resize(rgb, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
            tile, side = encode_jpeg(np.tile(small, (step, step, 1))), fields * FIELD // step
            tiff.write(
                iter([tile] * math.ceil(side / FIELD) ** 2),
                shape=(side, side, 3),
                dtype="uint8",
                tile=(FIELD, FIELD),
                compression="jpeg",
                subfiletype=int(step > 1),
                resolution=(1e4 / MPP / step,) * 2,
                resolutionunit="CENTIMETER",
                metadata=None,
            )


def write_result(slide, phantom, out):
    image, store, outlines = open_image(slide), Store.create(), trace_outlines(phantom.labels)
    table, rng = np.zeros(len(phantom.dab), STORED), np.random.default_rng(0)
    table["area_um2"] = np.bincount(phantom.labels.ravel())[1:] * MPP**2
    ground = np.full((FIELD // CELL,) * 2, Ground.TISSUE, np.uint8)
    for box in image.box().split(FIELD):
        table["x"], table["y"] = (phantom.centres + box[:2]).T
        table["positivity"] = table["dab_od"] = phantom.dab * rng.uniform(0.5, 1.5, len(table))
        kept = rng.random(len(table)) < rng.uniform(LEAST_KEPT, 1)
        put_nuclei(store, box, table[kept], outlines.select(kept).placed(box.left, box.top, 1))
        store.put("ground", box.scaled(1 / CELL), ground)
    run = Run(
        job=COUNT,
        source=str(slide),
        image=image.describe(),
        mpp=MPP,
        white=phantom.white.tolist(),
        stains={},
        settings=asdict(CountSettings()),
        models={"nuclei": "synthetic"},
        downsample=CELL,
        cutoff=POSITIVE_DAB,
    )
    store.set("run", run)
    ledger = Ledger.start(out, COUNT)
    update_entry(ledger, ledger.enrol([slide])[0], CountResult(store, image))


@contextmanager
def viewing(out):
    command = [sys.executable, "-u", "-m", "hemalum", "view", str(out), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = urlsplit(server.stdout.readline().split()[-1])
            with closing(http.client.HTTPConnection(url.netloc)) as connection:

                def ask(path, method="GET", body=None):
                    sent = body and json.dumps(body).encode()
                    connection.request(method, f"{url.path}api/images/0{path}", sent)
                    response = connection.getresponse()
                    content = response.read()
                    if response.status != 200:
                        raise RuntimeError(f"{path}: {content}")
                    return content

                yield ask
        finally:
            server.kill()


def median_time(work, cases):
    times = []
    for case in cases:
        start = time.perf_counter()
        work(case)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def marks_of(phantom):
    """Strokes for each class in turn."""
    clear = cv2.distanceTransform((phantom.labels == 0).view(np.uint8), cv2.DIST_L2, 3) > 6
    places = {
        "positive": phantom.centres[phantom.dab > 2 * POSITIVE_DAB],
        "negative": phantom.centres[phantom.dab < POSITIVE_DAB / 2],
        "background": np.argwhere(clear)[::997, ::-1],
    }
    for i in range(REPEATS):
        for label, points in places.items():
            yield {"label": label, "radius": 3, "points": [points[i % len(points)].tolist()]}


def measure(ask, phantom, side, start):
    """Yields each wait's name, its seconds and its limit."""
    top = math.ceil(math.log2(side / 512))
    nuclei = json.loads(ask(""))["result"]["totals"]["total"]
    ask(f"/tiles/{top}/0/0"), ask(f"/overlay/{top}/0/0")
    yield f"start, to {nuclei:,} nuclei and the whole picture", time.perf_counter() - start, 3

    rng = np.random.default_rng(0)

    def tile(level):
        column, row = rng.integers(math.ceil(side / 2**level / 512), size=2)
        ask(f"/overlay/{level}/{column}/{row}")

    levels = range(-1, top + 1)
    yield "an overlay tile, of any level", median_time(tile, [*levels] * REPEATS), 0.05
    slowest = max(median_time(tile, [level] * 5) for level in levels)
    yield "an overlay tile, of the slowest level", slowest, None
    cutoffs = np.linspace(0.05, 0.5, REPEATS).tolist()
    yield "a cut-off, to totals", median_time(lambda t: ask(f"/totals?threshold={t}"), cutoffs), 0.2

    view = Box(0, 0, *SCREEN)
    look = {"recipe": {"job": "count", "model": "marks"}, "view": view, "downsample": 1}

    def mark(stroke):
        ask("/marks/colors", "POST", stroke), ask("/preview", "POST", look)

    strokes = list(marks_of(phantom))
    for stroke in strokes[:8]:
        ask("/marks/colors", "POST", stroke)
    yield "the first preview", median_time(mark, strokes[8:9]), None
    words = f"a mark, to a preview of {view.width} x {view.height} px"
    yield words, median_time(mark, strokes[9 : 9 + REPEATS]), 0.3

    yield "hot spots and warnings", median_time(ask, ["/figures"]), None
    stored = median_time(lambda t: ask("/scoring", "PUT", {"threshold": t}), cutoffs)
    yield "a cut-off, stored, to totals", stored, 0.2

    def add(place):
        ask("/corrections", "POST", {"action": "add-nucleus", "positive": True, **place})

    places = [{"x": x, "y": y} for x, y in rng.uniform(0, side, (REPEATS, 2)).tolist()]
    yield "a correction, to totals", median_time(add, places), None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nuclei", type=int, default=1_000_000)
    wanted, missed = parser.parse_args().nuclei, False
    phantom = ihc_phantom(FIELD, mpp=MPP, seed=4, positive_share=0.3, clutter=False)
    fields = math.ceil(math.sqrt(wanted / len(phantom.dab) / ((1 + LEAST_KEPT) / 2)))
    with tempfile.TemporaryDirectory() as scratch:
        slide, out = Path(scratch, "slide.tif"), Path(scratch, "out")
        write_slide(slide, phantom.rgb, fields)
        write_result(slide, phantom, out)
        start = time.perf_counter()
        with viewing(out) as ask:
            for name, seconds, limit in measure(ask, phantom, fields * FIELD, start):
                missed |= bool(limit and seconds > limit)
                bound = f"  (limit {1000 * limit:.0f})" if limit else ""
                print(f"{name:<52}{1000 * seconds:7.0f} ms{bound}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
