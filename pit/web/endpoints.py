"""A function as an endpoint: its parameters, its limit, its reply and its entry in OpenAPI."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response

from pit.columns import Result
from pit.web.failures import Problem
from pit.web.replies import MEDIA_TYPES, Answer, reply
from pit.web.site import Site

Endpoint = Callable[[Site, Any], Result | Answer]
_TEXT = {"schema": {"type": "string"}}
_ROWS = {
    "type": "object",
    "required": ["ref", "warnings", "rows"],
    "properties": {
        "ref": {"type": "string"},
        "warnings": {"type": "array", "items": {"type": "string"}},
        "rows": {"type": "array", "items": {"type": "object"}},
    },
}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "A table.",
        "content": dict.fromkeys(MEDIA_TYPES.values(), _TEXT) | {MEDIA_TYPES["json"]: {"schema": _ROWS}},
        "headers": {
            "Pit-Ref": _TEXT | {"description": "Give it as as_of= to read this very view again."},
            "Pit-Warnings": _TEXT | {"description": "A JSON list, if the result needs a second look."},
        },
    },
    "default": {"description": "An error.", "model": Problem},
}


def endpoints() -> tuple[APIRouter, Callable[[Endpoint], Endpoint]]:
    """A router, and the decorator that adds to it."""
    router = APIRouter(responses=_RESPONSES)
    return router, partial(_serve, router)


def _serve(router: APIRouter, function: Endpoint) -> Endpoint:
    """Serve a function under its name: `jobs_runs` is /api/jobs/runs. The type of its `asked` is its parameters."""
    name = function.__name__
    path = f"/api/{name.replace('_', '/')}"

    def serve(request: Request, asked: Any) -> Response:
        site: Site = request.app.state.site
        result = function(site, asked)
        answer = result if isinstance(result, Answer) else Answer(result, {})
        if asked.format != "arrow" and not isinstance(answer.rows, pa.RecordBatchReader):
            site.limits.rows(len(answer.rows))
        return reply(answer, asked.format, name, request.scope["pit.warnings"], lambda: site.store.as_of().ref)

    model = inspect.signature(function).parameters["asked"].annotation
    serve.__annotations__["asked"] = Annotated[model, Query()]
    router.get(path, operation_id=name, summary=inspect.getdoc(function), response_class=Response)(serve)
    return function
