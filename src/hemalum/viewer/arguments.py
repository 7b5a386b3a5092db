"""What requests carry, checked before it reaches the workspace."""

from typing import Annotated, Any

import msgspec
from fastapi import Depends, HTTPException, Request

from hemalum.settings.scores import Category
from hemalum.viewer.item import Item
from hemalum.viewer.recipes import Recipe
from hemalum.viewer.workspace import Workspace

Pixel = Annotated[int, msgspec.Meta(ge=-(2**31), le=2**31)]


class Scale(msgspec.Struct):
    mpp: float
    others: bool = False


class Place(msgspec.Struct):
    x: float
    y: float


class Scoring(msgspec.Struct):
    threshold: float | msgspec.UnsetType | None = msgspec.UNSET
    category: Category | msgspec.UnsetType | None = msgspec.UNSET
    others: bool = False


class Look(msgspec.Struct):
    recipe: Recipe
    view: tuple[Pixel, Pixel, Pixel, Pixel]
    downsample: Annotated[float, msgspec.Meta(gt=0, le=1e6)]
    """How many image pixels wide a pixel of the screen is."""


class Order(msgspec.Struct):
    recipe: Recipe
    image: int | None = None
    """None stands for all."""


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


Opened = Annotated[Workspace, Depends(_workspace)]


def find_item(workspace: Workspace, number: int) -> Item:
    if not 0 <= number < len(workspace.items):
        raise HTTPException(404, "There is no such image.")
    return workspace.items[number]


async def _item(workspace: Opened, number: int) -> Item:
    return find_item(workspace, number)


Chosen = Annotated[Item, Depends(_item)]


def body(kind: Any) -> Any:
    async def decode(request: Request) -> Any:
        return msgspec.json.decode(await request.body(), type=kind)

    return Depends(decode)
