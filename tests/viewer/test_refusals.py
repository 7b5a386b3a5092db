import shutil
import socket
from urllib.parse import quote, urlsplit

import pytest

from hemalum.errors import UsageError
from hemalum.viewer.app import api
from hemalum.viewer.server import Server
from hemalum.viewer.workspace import Workspace

ORIGIN = "http://127.0.0.1:8000"


@pytest.mark.parametrize("token", ["", "/wrong", "/toke", "/tokens", "/tökén", "/x/token"])
def test_every_address_needs_the_token(view, field, token):
    viewer = view(field)
    requests = [("GET", "/"), ("GET", "/main.js")]
    requests += [(method, route.path) for route in api.routes for method in route.methods]
    for method, path in requests:
        response = viewer.request(method, ORIGIN + token + path.replace("{number}", "0"))
        assert response.status_code == 403, path
    assert not viewer.out.exists()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": ORIGIN}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "example.invalid"}, 403),
        ({"Host": "127.0.0.1.example.invalid:8000"}, 403),
        ({"Origin": "http://example.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(view, field, headers, status):
    response = view(field).get("workspace", headers=headers)
    assert response.status_code == status
    assert response.headers["Referrer-Policy"] == "no-referrer"


def test_only_the_results_are_served(counted, field):
    secret = counted.out.parent / "secret.txt"
    secret.write_text("secret")
    shutil.copy(secret, counted.out / "notes.txt")
    assert counted.get("images/0/files/field/nuclei.csv").status_code == 200
    (counted.out / "cases.csv").symlink_to(secret)
    for name in ("../secret.txt", str(secret), "notes.txt", "cases.csv", "cohort.sqlite"):
        assert counted.get(f"images/0/files/{quote(name, safe='')}").status_code == 404
    assert counted.get(f"{ORIGIN}/token/%2e%2e/app.py").status_code == 404
    for path in ("images/1", "images/-1", "images/0/tiles/0/2/0", "images/0/overlay/-99/0/0"):
        assert counted.get(path).status_code == 404
    order = {"recipe": {"job": "count", "model": "../../secret.txt"}}
    assert "no such model" in counted.refusal("POST", "run", order)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("corrections", {"action": "add-nucleus", "x": -5, "y": 5, "positive": True}),
        ("corrections", {"action": "add-nucleus", "x": 1e300, "y": 5, "positive": True}),
        ("corrections", {"action": "delete-structure", "x": 5, "y": 5}),
        ("corrections", {"action": "exclude", "shape": "POLYGON (("}),
        ("corrections", {"action": "paint"}),
        ("marks/colors", {"label": "positive", "radius": 2, "points": []}),
        ("marks/colors", {"label": "positive", "radius": 2, "points": [[5, 9999]]}),
        ("marks/tissue", {"label": " ", "radius": 2, "points": [[5, 5]]}),
        ("preview", {"recipe": {"job": "count"}, "view": [-9, -9, -1, -1], "downsample": 1}),
    ],
)
def test_bad_input_changes_nothing(counted, path, body):
    assert counted.refusal("POST", f"images/0/{path}", body)
    image = counted.ask("GET", "images/0")
    assert not image["corrections"]
    assert not any(image["marks"].values())


def test_a_users_own_file_is_never_replaced(view, field):
    viewer = view(field)
    own = viewer.out / "marks" / "colors" / "field.tif.geojson"
    own.parent.mkdir(parents=True)
    own.write_text(text := '{"type": "FeatureCollection", "features": []}')
    stroke = {"label": "positive", "radius": 2, "points": [[5, 5]]}
    assert own.name in viewer.refusal("POST", "images/0/marks/colors", stroke)
    assert own.name in viewer.ask("GET", "images/0")["problems"][0]
    assert own.read_text() == text


def test_the_server_is_on_loopback_with_a_new_token_that_it_does_not_log(serving, field, capfd):
    with serving(field) as url, serving(field) as other:
        address = urlsplit(url)
        assert address.hostname == "127.0.0.1"
        assert address.path != urlsplit(other).path
        with socket.create_connection((address.hostname, address.port)) as connection:
            connection.sendall(f"GET {address.path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert connection.recv(12) == b"HTTP/1.1 200"
        with pytest.raises(UsageError, match="is not free"):
            Server(Workspace(field), address.port)
    assert address.path not in "".join(capfd.readouterr())


def test_wrong_calls(command, counted, field, tmp_path):
    assert command("view", tmp_path / "absent", "--no-browser") == 2
    assert command("view", field, "--mpp", 0, "--no-browser") == 2
    assert command("view", field, "--port", 70_000, "--no-browser") == 2
    assert command("view", field, "-o", field, "--no-browser") == 2
    assert command("view", counted.out, "-o", tmp_path / "other", "--no-browser") == 2
