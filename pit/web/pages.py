"""What the console's pages share: their parameters, links that keep the as-of time, and tables in pages."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

import pandas as pd
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from pit import columns, times
from pit.errors import InputError, PitError, misspelt
from pit.reference.viewpoint import Viewpoint
from pit.store import Store
from pit.view import View
from pit.web import wording
from pit.web.failures import Failure
from pit.web.site import Site

Row = dict[str, Any]
Context = dict[str, Any]
_VIEWING = ("as_of", "commit", "backfill")

_TEMPLATES = Environment(
    loader=PackageLoader("pit.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= wording.FILTERS


@dataclass(frozen=True)
class Paging:
    first: int
    end: int
    total: int
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]
    paging: Paging
    links: Mapping[str, Callable[[Row], str | None]]


class Visit:
    """One request for a page. A form sends its blank fields too, and those count as not given."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.path = request.scope["path"]
        self.site: Site = request.app.state.site
        self.store: Store = self.site.store
        self.warnings = request.scope.get("pit.warnings", [])
        self.given = {name: value.strip() for name, value in request.query_params.items() if value.strip()}
        self.get = self.given.get
        self.viewing = {name: self.given[name] for name in _VIEWING if name in self.given}

    @cached_property
    def view(self) -> View:
        if (backfill := self.get("backfill")) not in (None, "true", "false"):
            raise InputError(f"backfill={backfill!r:.80} is not understood. Give true or false.")
        assumes = None if backfill is None else backfill == "true"
        return self.store.as_of(self.get("as_of"), commit=self.get("commit"), backfill=assumes)

    @property
    def viewpoint(self) -> Viewpoint:
        return self.view._viewpoint

    @property
    def time(self) -> str:
        return times.show(self.viewpoint.cutoff)

    @property
    def pin(self) -> dict[str, str]:
        """What stays when the time alone changes. A ref is taken apart for that."""
        if "@" in self.get("as_of", ""):
            with suppress(PitError):
                return {"commit": str(self.view.commit)} | ({} if self.view.backfill else {"backfill": "false"})
        return {name: value for name, value in self.viewing.items() if name != "as_of"}

    def link(self, path: str, **parameters: object) -> str:
        return _address(path, parameters | self.viewing)

    def again(self, **changes: object) -> str:
        """This page, with some parameters changed. None takes one away."""
        if changes.keys() & _VIEWING and "@" in self.get("as_of", ""):
            changes = {**self.pin, **changes} if "as_of" in changes else {**self.pin, "as_of": self.time, **changes}
        return _address(self.path, self.given | changes)

    def api(self, name: str, /, **parameters: object) -> str:
        """As CSV. The API's lists are lines of CSV, so a lone name is quoted."""
        for key in ("symbols", "series"):
            if isinstance(value := parameters.get(key), str):
                parameters[key] = '"' + value.replace('"', '""') + '"'
        return _address(f"/api/{name}", parameters | {"format": "csv"})

    def need(self, name: str) -> str:
        if name not in self.given:
            raise InputError(f"This page needs {name}=. Start from the catalog.")
        return self.given[name]

    def number(self, name: str, default: int = 0) -> int:
        value = self.get(name, str(default))
        if not (value.isascii() and value.isdigit() and len(value) < 10):
            raise InputError(f"{name}={value!r:.80} is not understood. Give a whole number.")
        return int(value)

    def matching(self, frame: pd.DataFrame, *names: str) -> pd.DataFrame:
        """The rows that hold each word of the search. One whose first column is the search itself comes first."""
        if "q" not in self.given or frame.empty:
            return frame
        texts = [frame[name].fillna("").astype(str).str.lower() for name in names]
        wanted = self.given["q"].lower()
        found = pd.Series(True, frame.index)
        for word in set(wanted.split()[:8]):
            found &= pd.concat([each.str.contains(word, regex=False) for each in texts], axis=1).any(axis=1)
        return frame[found].iloc[(texts[0][found] != wanted).argsort(kind="stable").to_numpy()]

    def paging(self, total: int, name: str = "page", size: int = 50) -> Paging:
        last = max(1, -(-total // size))
        at = min(max(self.number(name, 1), 1), last)
        before, after = (self.again(**{name: to}) if 1 <= to <= last else None for to in (at - 1, at + 1))
        return Paging((at - 1) * size, min(at * size, total), total, before, after)

    def table(
        self, frame: pd.DataFrame, page: str = "page", size: int = 50, /, **links: Callable[[Row], str | None]
    ) -> Table:
        paging = self.paging(len(frame), page, size)
        links.setdefault("commit", lambda row: self.link("/commit", number=row["commit"]))
        return Table(list(frame.columns), rows_of(frame.iloc[paging.first : paging.end]), paging, links)

    def instrument(self, row: Row) -> str:
        """By id where there is one, since a ticker may have meant another instrument at another time."""
        who = {"id": row["id"]} if isinstance(row.get("id"), int) else {"symbol": row["symbol"]}
        return self.link("/instrument", **who, source=row.get("source"), interval=row.get("interval"))


def columns_of(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """Plain values, with times as ISO 8601."""
    table = columns.stream(frame).read_all()
    return {name: columns.iso(table[name]).to_pylist() for name in table.column_names}


def rows_of(frame: pd.DataFrame) -> list[Row]:
    values = columns_of(frame)
    return [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]


def page(router: APIRouter, path: str, *names: str) -> Callable[[Callable[[Visit], Context]], Any]:
    """Serve a function's context in the template of its name. `names` are the page's own parameters."""

    def add(function: Callable[[Visit], Context]) -> Callable[[Visit], Context]:
        def serve(request: Request) -> Response:
            known = (*names, *_VIEWING)
            if unknown := [name for name in request.query_params if name not in known]:
                raise misspelt("parameter", unknown[0][:80], known, f"This page takes {', '.join(known)}.")
            visit = Visit(request)
            ref = visit.view.ref
            html = _TEMPLATES.get_template(f"{function.__name__}.html").render(function(visit), visit=visit, ref=ref)
            return HTMLResponse(html, headers={"Pit-Ref": ref})

        router.get(path, include_in_schema=False)(serve)
        return function

    return add


def failed(request: Request, what: Failure) -> Response:
    return HTMLResponse(
        _TEMPLATES.get_template("failed.html").render(visit=Visit(request), ref=None, failure=what), what.status
    )


def _address(path: str, parameters: Mapping[str, object]) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value is not None}, safe=":@")
    return f"{path}?{query}" if query else path
