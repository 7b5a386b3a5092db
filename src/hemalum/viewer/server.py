"""Serving the viewer to this computer alone."""

import secrets
import socket
from contextlib import suppress

import uvicorn

from hemalum.errors import UsageError
from hemalum.viewer.app import build_app
from hemalum.viewer.guard import Guard
from hemalum.viewer.workspace import Workspace

LOOPBACK = "127.0.0.1"


class Server:
    """`url` can be opened as soon as the server is made."""

    def __init__(self, workspace: Workspace, port: int = 0) -> None:
        if not 0 <= port < 2**16:
            raise UsageError(f"--port is {port}, but must lie between 0 and 65535.")
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise UsageError(f"Port {port} is not free. Leave out --port to get one.") from error
        # Or each small answer would wait 40 ms for the acknowledgement of its headers.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        token = secrets.token_urlsafe(24)
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}/{token}/"
        config = uvicorn.Config(
            Guard(build_app(workspace), token),
            access_log=False,  # It would hold the token.
            log_level="warning",
            lifespan="off",
            ws="none",
        )
        self._workspace, self._server = workspace, uvicorn.Server(config)

    def serve(self) -> None:
        """Until Ctrl+C or `stop`. Then tables and report are brought up to date."""
        with suppress(KeyboardInterrupt), self._socket:
            self._server.run([self._socket])
        self._workspace.close()

    def stop(self) -> None:
        self._server.should_exit = True
