"""What went wrong, as a status and a sentence. An error that is not pit's own is only logged."""

import logging
from typing import NamedTuple

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from pit.errors import (
    AmbiguousError,
    InputError,
    LevelError,
    NotFoundError,
    PitError,
    StoreError,
    misspelt,
)
from pit.reads.limits import TooLargeError

_KINDS = {
    NotFoundError: (404, "not_found"),
    AmbiguousError: (409, "ambiguous"),
    LevelError: (409, "level"),
    TooLargeError: (413, "too_large"),
    StoreError: (503, "store"),
    PitError: (400, "input"),
}
_OF_ROUTING = {
    404: ("not_found", "There is nothing at this address. /api lists what there is."),
    405: ("read_only", "This server only reads. Use GET."),
}


class Problem(BaseModel):
    """The body of every error."""

    error: str
    message: str


class Failure(NamedTuple):
    status: int
    error: str
    message: str


def failure(error: Exception, request: Request) -> Failure:
    if isinstance(error, RequestValidationError):
        error = _misspoken(error, request)
    if isinstance(error, HTTPException) and error.status_code in _OF_ROUTING:
        return Failure(error.status_code, *_OF_ROUTING[error.status_code])
    for kind, (status, name) in _KINDS.items():
        if isinstance(error, kind):
            return Failure(status, name, str(error))
    logging.getLogger("uvicorn.error").error("Could not answer %r", request.url.path, exc_info=error)
    return Failure(500, "internal", "The server could not answer. Its standard error has the reason.")


def _parameters(request: Request) -> list[str]:
    (model,) = request.scope["route"].dependant.query_params
    return list(model.field_info.annotation.model_fields)


def _misspoken(error: RequestValidationError, request: Request) -> InputError:
    # A mistyped name is the likely cause of a missing one.
    first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    name = str(first["loc"][-1])
    if first["type"] == "extra_forbidden":
        names = _parameters(request)
        return misspelt("parameter", name[:80], names, f"This takes {', '.join(names)}.")
    if first["type"] == "missing":
        return InputError(f"{name}= is needed. /api lists each endpoint's parameters.")
    why = first["msg"].removeprefix("Value error, ")
    return InputError(f"{name}={first['input']!r:.80} is not understood. {why}.")
