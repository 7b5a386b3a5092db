"""Keeping other users of the computer, and other sites in the browser, away from the images."""

import re
import secrets

from fastapi.datastructures import Headers
from fastapi.responses import PlainTextResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")
"""Any port, since an SSH tunnel may give the server another."""
HEADERS = {
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "style-src 'self' 'unsafe-inline'; worker-src blob:; base-uri 'none'; frame-ancestors 'none'",
}


class Guard:
    """Every path starts with the token. A cookie would also go to servers on other ports."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._root = app, f"/{token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app({**scope, "root_path": self._root}, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not LOCAL_HOST.fullmatch(host):
            return "The viewer answers only at 127.0.0.1 and localhost."
        if headers.get("origin") not in (None, f"http://{host}"):
            return "The viewer answers only its own page."
        root = "/".join(scope["path"].split("/")[:2])
        if not secrets.compare_digest(root.encode(errors="replace"), self._root.encode()):
            return "Open the whole address that `hemalum view` printed. It changes at each start."
        return None
