"""Train the built-in detector again, on phantoms alone: python scripts/train_detector.py"""

from pathlib import Path

from hemalum.cli.common import showing_progress
from hemalum.learning.pretraining import pretrain
from hemalum.pipelines.models import write_detector

STEPS = 10000

with showing_progress():
    detector = pretrain(STEPS)
write_detector(Path(__file__).parents[1] / "src/hemalum/learning/detector.json", detector)
