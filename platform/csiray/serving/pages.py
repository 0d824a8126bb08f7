"""The live page and the API's page. They are static, and fetch everything about the model with the user's key."""

from functools import partial
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

PATHS = {
    "/": ("live.html", "text/html"),
    "/docs": ("docs.html", "text/html"),
    "/static/page.css": ("page.css", "text/css"),
    **{f"/static/{name}.js": (f"{name}.js", "text/javascript") for name in ("page", "live", "views", "docs")},
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def routes() -> list[Route]:
    folder = files("csiray.serving") / "static"
    return [Route(path, partial(_page, (folder / name).read_bytes(), kind)) for path, (name, kind) in PATHS.items()]


async def _page(content: bytes, kind: str, request: Request) -> Response:
    return Response(content, media_type=kind, headers=_HEADERS)
