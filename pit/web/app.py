"""The API and the console as one ASGI application."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

import pit
from pit.errors import InputError
from pit.store import Store
from pit.web import api, data_pages, instrument_page, operation_pages, pages
from pit.web.failures import Failure, failure
from pit.web.guard import CHALLENGE, Guard
from pit.web.site import Site

MAX_ROWS = 1_000_000
_SHORTEST_TOKEN = 16


def create_app(store: Store, *, token: str | None = None, max_rows: int = MAX_ROWS) -> FastAPI:
    """With a token, every request must carry it. With none, only requests addressed to loopback are answered."""
    if token is not None and (len(token) < _SHORTEST_TOKEN or not all("!" <= each <= "~" for each in token)):
        raise InputError(
            f"A token needs at least {_SHORTEST_TOKEN} printable ASCII characters, with no spaces. "
            "`openssl rand -hex 24` makes one."
        )
    app = FastAPI(
        title="pit",
        version=pit.__version__,
        description="Reference data and market data as they were known at any time. Read-only.",
        openapi_url="/api/openapi.json",
        docs_url=None,  # these two pages load their scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys((RequestValidationError, HTTPException), _handle),
    )
    app.state.site = Site(store, max_rows)
    for module in (api, data_pages, instrument_page, operation_pages):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(Guard, token=token, refuse=_refuse)
    if token is not None:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


async def _handle(request: Request, error: Exception) -> Response:
    return _refuse(request, failure(error, request))


def _refuse(request: Request, what: Failure) -> Response:
    stranger = what.status in (401, 403)
    if not stranger and not request.scope["path"].startswith("/api/"):
        return pages.failed(request, what)
    headers = {401: CHALLENGE, 405: {"Allow": "GET"}}.get(what.status)
    return JSONResponse({"error": what.error, "message": what.message}, what.status, headers)
