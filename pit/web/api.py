"""The HTTP API. Each endpoint is the read that the command of the same name shows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

import pyarrow as pa
from fastapi import APIRouter, Query, Request, Response

from pit.reads import (
    as_answer,
    audit,
    futures,
    identity,
    inventory,
    prices,
    quality,
    records,
    reference,
    signatures,
    upkeep,
)
from pit.web.failures import Problem
from pit.web.parameters import model_of
from pit.web.replies import MEDIA_TYPES, reply
from pit.web.site import Site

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

router = APIRouter(responses=_RESPONSES)


def _add(prefix: str, *reads: Callable[..., Any]) -> None:
    for read in reads:
        path = f"{prefix}/{read.__name__}"
        name = path.removeprefix("/api/").replace("/", "_")
        summary = signatures.help_and_example(read)[0].partition("\n")[0]
        router.get(path, operation_id=name, summary=summary, response_class=Response)(_endpoint(read, name))


def _endpoint(read: Callable[..., Any], name: str) -> Callable[..., Response]:
    def serve(request: Request, asked: Any) -> Response:
        site: Site = request.app.state.site
        limits = replace(site.limits, as_arrow=asked.format == "arrow")
        answer = as_answer(signatures.call(read, dict(asked), store=site.store, limits=limits))
        if not isinstance(answer.rows, pa.RecordBatchReader):
            limits.reply(len(answer.rows))
        return reply(answer, asked.format, name, request.scope["pit.warnings"], lambda: site.store.as_of().ref)

    serve.__annotations__["asked"] = Annotated[model_of(read, name), Query()]
    return serve


_add("/api", prices.bars, prices.coverage)
_add("/api", reference.universe, reference.actions, reference.instrument, reference.instruments)
_add("/api", records.rates, records.terms, records.calendar, records.forecasts, records.datasets)
_add("/api", futures.roots, futures.contracts, futures.observations, futures.rolls, futures.continuous, futures.splice)
_add("/api", audit.trace, audit.lineage, audit.history, audit.diff)
_add("/api", inventory.catalog, inventory.deliveries, inventory.log, inventory.changes, upkeep.health)
_add("/api/quality", quality.checks, quality.results, quality.findings, quality.states, quality.history, quality.runs)
_add("/api/clean", quality.log, quality.quarantine)
_add("/api/identity", identity.matches, identity.log)
_add("/api/jobs", upkeep.status, upkeep.runs)
