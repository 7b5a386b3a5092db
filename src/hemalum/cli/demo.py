"""`hemalum demo`."""

from pathlib import Path

from hemalum.cli.cohort import count_headline, run_and_tell, segment_headline
from hemalum.cli.common import OutFolder, say, showing_progress


def demo(*, out: OutFolder = Path("hemalum-demo")) -> int:
    """Run both jobs on synthetic tissue."""
    from hemalum.pipelines.demo import draw_images
    from hemalum.pipelines.jobs import count_job, segment_job

    say("Drawing two synthetic images. They are phantoms, not real tissue.")
    with showing_progress():
        he, ihc, true_index = draw_images(out)
    status = run_and_tell(segment_job(), [he], out / "structures", None, segment_headline)
    status |= run_and_tell(count_job(), [ihc], out / "nuclei", None, count_headline)
    say(f"The phantom's true index is {true_index:.1f}%.\n\nPictures and reports:")
    for folder, image in ("structures", he), ("nuclei", ihc):
        say(f"  {out / folder / image.stem / 'overlay.jpg'}\n  {out / folder / 'report.html'}")
    say(f"To explore and correct: hemalum view {out / 'nuclei'}")
    return status
