"""The time that color-stats takes for a tile, and its eigensolver against SciPy's.

    python benchmarks/color_stats.py FIELD MPP [--cpu] [--no-scipy]

The tile is the middle of an H&E field, 512 px at 2 um/px. SciPy takes about a minute.
"""

import argparse
import time

import numpy as np
from scipy.sparse import diags_array
from scipy.sparse.linalg import eigsh
from timing import best_time, real_field

import hemalum
from hemalum.pipelines.segment import with_threshold
from hemalum.settings.segment import SegmentSettings
from hemalum.structures.color_stats.edges import diffusion_edges, paper_edges
from hemalum.structures.color_stats.method import fit_color_stats
from hemalum.structures.color_stats.spectrum import Spectrum
from hemalum.tissue.white import estimate_white

SIDE, MPP = 512, 2.0


def solve_with_scipy(graph, count, clock):
    """The exact spectrum, and the time of `eigsh` alone.

    It is given the symmetric normalised form, which needs no factorisation.
    """
    pixels = np.arange(graph.bins.size, dtype=np.int32).reshape(graph.bins.shape)
    weights = graph.contract(pixels).astype(float)
    scale = diags_array(weights.sum(axis=1) ** -0.5)
    normalised = (scale @ weights @ scale).tocsr()
    start = clock()
    values, vectors = eigsh(normalised, count, which="LA")
    seconds = clock() - start
    vectors = (scale @ vectors[:, ::-1]).astype(np.float32).reshape(*pixels.shape, count)
    return Spectrum((1 - values[::-1]).clip(0), vectors), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("field")
    parser.add_argument("mpp", type=float)
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    parser.add_argument("--no-scipy", action="store_true")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    rgb = real_field(arguments.field, arguments.mpp, side=SIDE, at_mpp=MPP)

    def segment():
        return hemalum.segment(rgb, mpp=MPP, method="color-stats")

    result = segment()
    print(f"tile, end to end    {best_time(lambda: segment().labels, clock=clock):6.2f} s")
    again = best_time(lambda: with_threshold(result, 0.2).labels, clock=clock)
    print(f"another threshold   {again:6.2f} s")

    segmenter = fit_color_stats([rgb], MPP, estimate_white(rgb), SegmentSettings())
    hue, _ = segmenter.reader.read(rgb)
    ours, seconds = segmenter.spectrum(hue), best_time(lambda: segmenter.spectrum(hue), clock=clock)
    print(f"{len(ours.values)} eigenvectors    {seconds:6.2f} s")
    if arguments.no_scipy:
        return
    exact, slow = solve_with_scipy(segmenter.graph(hue), len(ours.values), clock)
    print(f"SciPy's eigsh       {slow:6.2f} s, {slow / seconds:.0f} times as long")
    for edges in (diffusion_edges, paper_edges):
        maps = [edges(each).max(axis=0).ravel() for each in (ours, exact)]
        print(f"{edges.__name__:19} {np.corrcoef(maps)[0, 1]:6.3f} correlation")


if __name__ == "__main__":
    main()
