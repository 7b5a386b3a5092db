"""The requests that the page makes. Images are named by number, never by path."""

import mimetypes
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, FastAPI, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from hemalum.errors import InputError, UsageError
from hemalum.geometry.box import Box
from hemalum.report.page import result_page
from hemalum.results.corrections import ClassifyNucleus, Correction
from hemalum.results.count import CountResult
from hemalum.results.ledger import REPORT
from hemalum.viewer import describing, recipes, tiles
from hemalum.viewer.arguments import (
    Chosen,
    Look,
    Opened,
    Order,
    Place,
    Scale,
    Scoring,
    body,
    find_item,
)
from hemalum.viewer.item import Item
from hemalum.viewer.marks import Purpose, Stroke, require_on_image
from hemalum.viewer.running import start_run
from hemalum.viewer.saving import FAILURES
from hemalum.viewer.workspace import Workspace

STATIC = Path(__file__).with_name("static")
REPORT_HEADERS = {
    "Content-Security-Policy": "sandbox allow-scripts allow-modals; default-src 'none'; "
    "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
}

api = APIRouter(prefix="/api")


def build_app(workspace: Workspace) -> FastAPI:
    mimetypes.add_type("text/javascript", ".js")  # Windows may call it plain text.
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    app.include_router(api)
    app.mount("/", StaticFiles(directory=STATIC, html=True))
    for failure in (*FAILURES, msgspec.DecodeError):
        app.add_exception_handler(failure, lambda _, e: JSONResponse({"detail": str(e)}, 400))
    return app


def answer(content: Any) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def _counted(item: Item) -> CountResult:
    if not isinstance(result := item.require_result(), CountResult):
        raise InputError(f"{item.entry.name} has structures, not nuclei.")
    return result


@api.get("/workspace")
def get_workspace(workspace: Opened) -> Response:
    return answer(describing.describe_workspace(workspace))


@api.get("/images/{number}")
def get_image(workspace: Opened, item: Chosen) -> Response:
    workspace.keep_open(item)
    return answer(describing.describe_item(item))


@api.get("/images/{number}/tiles/{level}/{column}/{row}")
def get_tile(item: Chosen, level: int, column: int, row: int) -> Response:
    return Response(tiles.image_tile(item, level, column, row), media_type="image/jpeg")


@api.get("/images/{number}/overlay/{level}/{column}/{row}")
def get_overlay(item: Chosen, level: int, column: int, row: int) -> Response:
    return Response(tiles.overlay_tile(item, level, column, row), media_type="image/png")


@api.get("/images/{number}/figures")
def get_figures(item: Chosen) -> Response:
    return answer(describing.describe_figures(item.require_result()))


@api.get("/images/{number}/totals")
def get_totals(item: Chosen, threshold: float) -> Response:
    return answer(describing.totals(_counted(item), threshold))


@api.get("/images/{number}/report")
def get_report(item: Chosen) -> Response:
    return HTMLResponse(result_page(item.require_result()), headers=REPORT_HEADERS)


@api.get("/images/{number}/files")
def list_files(workspace: Opened, item: Chosen) -> Response:
    """A stale file is never handed out."""
    workspace.require_idle()
    workspace.saver.flush()
    if workspace.saver.problem:
        raise UsageError(workspace.saver.problem)
    workspace.refresh()
    return answer(describing.offered_files(item))


@api.get("/images/{number}/files/{name:path}")
def get_file(workspace: Opened, item: Chosen, name: str) -> Response:
    list_files(workspace, item)
    if name not in describing.offered_files(item):
        raise HTTPException(404, "There is no such file among the results.")
    if name == REPORT:
        return FileResponse(item.out / name, headers=REPORT_HEADERS)
    return FileResponse(item.out / name, filename=name.replace("/", "-"))


@api.put("/images/{number}/scale")
def put_scale(workspace: Opened, item: Chosen, scale: Annotated[Any, body(Scale)]) -> Response:
    workspace.set_scale(item, scale.mpp, others=scale.others)
    return get_image(workspace, item)


@api.post("/images/{number}/marks/{purpose}")
def add_mark(
    workspace: Opened, item: Chosen, purpose: Purpose, stroke: Annotated[Any, body(Stroke)]
) -> Response:
    with workspace.lock:
        item.marks(purpose).add(stroke)
    return get_image(workspace, item)


@api.delete("/images/{number}/marks/{purpose}/{mark}")
def remove_mark(workspace: Opened, item: Chosen, purpose: Purpose, mark: int) -> Response:
    with workspace.lock:
        item.marks(purpose).remove(mark)
    return get_image(workspace, item)


@api.post("/images/{number}/corrections")
def correct(workspace: Opened, item: Chosen, change: Annotated[Any, body(Correction)]) -> Response:
    with workspace.changing(item):
        item.correct(change)
    return get_image(workspace, item)


@api.post("/images/{number}/flip")
def flip(workspace: Opened, item: Chosen, place: Annotated[Any, body(Place)]) -> Response:
    require_on_image(place.x, place.y, item.frame)
    with workspace.changing(item):
        is_positive = _counted(item).is_positive_at(place.x, place.y)
        item.correct(ClassifyNucleus(place.x, place.y, not is_positive))
    return get_image(workspace, item)


@api.delete("/images/{number}/corrections/last")
def undo(workspace: Opened, item: Chosen) -> Response:
    with workspace.changing(item):
        item.undo()
    return get_image(workspace, item)


@api.put("/images/{number}/scoring")
def rescore(workspace: Opened, item: Chosen, scoring: Annotated[Any, body(Scoring)]) -> Response:
    changes = msgspec.to_builtins(scoring)
    others = [each for each in workspace.items if each.is_run] if changes.pop("others") else []
    for each in dict.fromkeys([item, *others]):
        workspace.rescore(each, **changes)
        if each is not item:
            each.release()
    return get_image(workspace, item)


@api.post("/images/{number}/preview")
def preview(workspace: Opened, item: Chosen, look: Annotated[Any, body(Look)]) -> Response:
    found, warnings = recipes.preview(workspace, item, look.recipe, Box(*look.view))
    return answer(describing.describe_preview(found, warnings, look.downsample))


@api.post("/model")
def save_model(workspace: Opened) -> Response:
    return answer(str(recipes.save_model(workspace)))


@api.post("/run")
def run(workspace: Opened, order: Annotated[Any, body(Order)]) -> Response:
    items = workspace.items if order.image is None else [find_item(workspace, order.image)]
    start_run(workspace, items, order.recipe)
    return get_workspace(workspace)


@api.delete("/run")
def stop(workspace: Opened) -> Response:
    workspace.progress.is_stopping = True
    return get_workspace(workspace)
