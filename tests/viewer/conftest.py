import threading
import time
from contextlib import ExitStack, contextmanager

import cv2
import numpy as np
import pytest
from fastapi.testclient import TestClient

from hemalum.viewer.app import build_app
from hemalum.viewer.guard import Guard
from hemalum.viewer.server import Server
from hemalum.viewer.workspace import Workspace


class Viewer(TestClient):
    """The viewer's requests, made in this process."""

    def __init__(self, path, **options):
        self.workspace = Workspace(path, **options)
        self.out = self.workspace.out
        app = Guard(build_app(self.workspace), "token")
        super().__init__(app, base_url="http://127.0.0.1:8000/token/api/")

    def ask(self, method, path, body=None):
        response = self.request(method, path, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, method, path, body=None):
        response = self.request(method, path, json=body)
        assert response.status_code == 400, response.text
        return response.json()["detail"]

    def run(self, job="count", image=None, **recipe):
        state = self.ask("POST", "run", {"recipe": {"job": job, **recipe}, "image": image})
        while state["progress"]["is_running"]:
            time.sleep(0.02)
            state = self.ask("GET", "workspace")
        return state

    def correct(self, action, **fields):
        return self.ask("POST", "images/0/corrections", {"action": action, **fields})

    def totals(self, number=0):
        return self.ask("GET", f"images/{number}")["result"]["totals"]


@pytest.fixture
def view():
    with ExitStack() as stack:

        def open_viewer(path, **options):
            viewer = Viewer(path, **options)
            stack.callback(viewer.workspace.close)
            return viewer

        yield open_viewer


@pytest.fixture
def serving():
    @contextmanager
    def serve(path, **options):
        server = Server(Workspace(path, **options))
        thread = threading.Thread(target=server.serve)
        thread.start()
        try:
            yield server.url
        finally:
            server.stop()
            thread.join()

    return serve


@pytest.fixture
def field(tmp_path, ihc, write_tiff):
    return write_tiff(tmp_path / "images" / "field.tif", ihc.rgb, ihc.mpp)


@pytest.fixture
def counted(view, field):
    viewer = view(field)
    assert not viewer.run()["progress"]["problems"]
    return viewer


@pytest.fixture(scope="session")
def examples(ihc):
    """Five places of each class, away from the edges."""
    clear = cv2.distanceTransform((ihc.labels == 0).view(np.uint8), cv2.DIST_L2, 3)
    places = {
        "positive": ihc.centres[ihc.dab > np.median(ihc.dab[ihc.positive])],
        "negative": ihc.centres[~ihc.positive],
        "background": np.argwhere(clear > 14)[:, ::-1].astype(float),
    }
    inner = {name: xy[((xy > 80) & (xy < 690)).all(axis=1)] for name, xy in places.items()}
    return {name: xy[:: len(xy) // 5][:5].tolist() for name, xy in inner.items()}
