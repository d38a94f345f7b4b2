import uuid
from collections.abc import Callable, Iterator

import pytest
from s3_server import BUCKET, pointed_at, s3_server
from werkzeug import Request, Response


class S3:
    """The server as a test sees it. `meddle` may answer a request in its place."""

    def __init__(self) -> None:
        self.requests: list[tuple[str, str]] = []
        self.meddle: Callable[[Request], Response | None] | None = None

    def wrap(self, app):
        def serve(environ, start_response):
            request = Request(environ)
            self.requests.append((request.method, request.path.rpartition("/")[2]))
            if self.meddle is None or (answer := self.meddle(request)) is None:
                return app(environ, start_response)
            request.get_data()
            return answer(environ, start_response)

        return serve

    def asked(self, method: str) -> list[str]:
        return [name for each, name in self.requests if each == method]

    def names(self) -> set[str]:
        listed = self.client.list_objects_v2(Bucket=BUCKET, Prefix=f"{self.prefix}/").get("Contents", [])
        return {each["Key"].rpartition("/")[2] for each in listed}

    def read(self, name: str) -> bytes:
        return self.client.get_object(Bucket=BUCKET, Key=f"{self.prefix}/{name}")["Body"].read()

    def write(self, name: str, content: bytes | None) -> None:
        if content is None:
            self.client.delete_object(Bucket=BUCKET, Key=f"{self.prefix}/{name}")
        else:
            self.client.put_object(Bucket=BUCKET, Key=f"{self.prefix}/{name}", Body=content)


@pytest.fixture(scope="session")
def _s3() -> Iterator[S3]:
    import boto3

    with s3_server((s3 := S3()).wrap) as s3.endpoint:
        with pointed_at(s3.endpoint):
            s3.client = boto3.Session().client("s3")
        yield s3


@pytest.fixture
def s3(_s3: S3) -> Iterator[S3]:
    """With an empty prefix, at `address`."""
    _s3.prefix = f"pit/{uuid.uuid4().hex}"
    _s3.address, _s3.meddle, _s3.requests = f"s3://{BUCKET}/{_s3.prefix}", None, []
    with pointed_at(_s3.endpoint):
        yield _s3
