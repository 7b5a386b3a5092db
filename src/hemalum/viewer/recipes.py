"""What the page asks to preview or run, as the models and settings of the pipelines."""

import hashlib
import tempfile
from pathlib import Path
from typing import Any, Literal

import msgspec

from hemalum.errors import InputError
from hemalum.geometry.box import Box
from hemalum.io.marks import read_marks
from hemalum.nuclei.detection import NucleusFinder
from hemalum.pipelines.models import built_in_detector, describe_model, read_finder
from hemalum.pipelines.preview import Preview
from hemalum.pipelines.train_colors import ColorTraining, fit_colors
from hemalum.results.run import COUNT
from hemalum.settings.count import CountSettings
from hemalum.settings.run import take_settings
from hemalum.settings.segment import SegmentSettings
from hemalum.viewer.item import Item
from hemalum.viewer.workspace import Workspace

MODELS = "models"
BUILT_IN, FROM_MARKS = "built-in", "marks"


class Recipe(msgspec.Struct):
    job: Literal["count", "segment"]
    model: str = BUILT_IN
    """`BUILT_IN`, `FROM_MARKS`, or one of `saved_models`."""
    method: Literal["nuclei-graph", "color-stats"] = SegmentSettings.method
    detail: float = SegmentSettings.detail
    tau: float | Literal["median"] | None = None


def saved_models(out: Path) -> list[str]:
    return sorted(path.name for path in (out / MODELS).glob("[!.]*.json"))


def options_for(item: Item, recipe: Recipe, model: Path | None) -> dict[str, Any]:
    """The settings of the image's last run, with those that the page shows replaced."""
    run = item.run
    options = dict(run.settings) if run and run.job == recipe.job else {}
    if recipe.job != COUNT:
        return options | {"method": recipe.method, "detail": recipe.detail, "tau": recipe.tau}
    is_saved = model is None or model.exists()
    if not (run and is_saved and run.models.get("nuclei") == describe_model(model)):
        options.pop("threshold", None)  # Each model has its own scale of positivity.
    return options


def train(workspace: Workspace) -> ColorTraining:
    """From the marks of every image."""
    marked = [item for item in workspace.items if item.marks_path("colors").exists()]
    return fit_colors([(i.image, read_marks(i.marks_path("colors"), i.image)) for i in marked])


def save_model(workspace: Workspace) -> Path:
    training = train(workspace)
    training.save(path := _model_path(training, workspace.out))
    return path


def _model_path(training: ColorTraining, out: Path) -> Path:
    """Named after its content, so the model that a result records is never replaced."""
    with tempfile.TemporaryDirectory() as scratch:
        training.save(draft := Path(scratch) / "colors.json")
        return out / MODELS / f"colors-{hashlib.sha256(draft.read_bytes()).hexdigest()[:8]}.json"


def model_file(workspace: Workspace, recipe: Recipe) -> Path | None:
    if recipe.job != COUNT or recipe.model == BUILT_IN:
        return None
    if recipe.model == FROM_MARKS:
        return save_model(workspace)
    if recipe.model not in saved_models(workspace.out):
        raise InputError(f"There is no such model in {workspace.out / MODELS}.")
    return workspace.out / MODELS / recipe.model


def preview(
    workspace: Workspace, item: Item, recipe: Recipe, view: Box
) -> tuple[Preview, list[str]]:
    """With the warnings of the training, if there was one."""
    finder: NucleusFinder
    model: Path | None
    if recipe.job != COUNT:
        settings = SegmentSettings(**options_for(item, recipe, None))
        return item.previewer.structures(view, settings), []
    if recipe.model == FROM_MARKS:
        training = train(workspace)
        finder, warnings = training.finder, training.warnings
        model = _model_path(training, workspace.out)
    else:
        model, warnings = model_file(workspace, recipe), []
        finder = read_finder(model) if model else built_in_detector()
    options = take_settings(CountSettings, options_for(item, recipe, model))
    return item.previewer.nuclei(view, finder, options), warnings
