"""Objects under a prefix of an S3-compatible bucket. The endpoint and credentials are the environment's alone."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from pit import extras
from pit.errors import InputError, StoreError

TRANSFERS = 16  # at once
_ADDRESS = re.compile(r"s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])((?:/[\w=-][\w.=-]*)*)/?", re.ASCII)
_LONGEST_ADDRESS = 900  # a key has at most 1,024 bytes


class Bucket:
    """It connects when it is first used. The library is boto3, since those built on Tokio hang in a forked child."""

    def __init__(self, address: str) -> None:
        found = _ADDRESS.fullmatch(address) if isinstance(address, str) and len(address) <= _LONGEST_ADDRESS else None
        if found is None:  # it is not repeated, since it may hold a key
            raise InputError(
                "That is not a place for blobs. Give s3://bucket or s3://bucket/prefix, in letters, digits and ._=-, "
                "and leave the endpoint and credentials to AWS_ENDPOINT_URL and the other AWS_ settings."
            )
        self.address, self._name, self._prefix = address.rstrip("/"), found[1], found[2]
        self._connected: tuple[int, Any] | None = None

    def connect(self) -> Any:
        """Call it before starting threads, or each would make a client of its own."""
        if self._connected is None or self._connected[0] != os.getpid():  # a child must not share its parent's sockets
            with extras.needing("s3", f"A store with its blobs in {self.address}"):
                import boto3
                from botocore.config import Config

            config = Config(
                retries={"mode": "standard"},
                connect_timeout=10,
                read_timeout=20,  # of silence. A load holds the store's write lock while it waits
                max_pool_connections=TRANSFERS,
                response_checksum_validation="when_required",  # each blob is checked against its own hash
            )
            with self._explained():
                self._connected = os.getpid(), boto3.Session().client("s3", config=config)
        return self._connected[1]

    def place(self, name: bytes) -> str:
        return f"{self.address}/{name.hex()}"

    def create(self, name: bytes, content: bytes) -> bool:
        """False if there is such an object already, which is left as it is."""
        client = self.connect()
        with self._explained(unless="PreconditionFailed"):
            client.put_object(**self._key(name), Body=content, IfNoneMatch="*")
            return True
        return False

    def read(self, name: bytes) -> bytes:
        """Empty if there is no such object."""
        client = self.connect()
        from botocore.exceptions import IncompleteReadError, ResponseStreamingError
        from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

        # boto3 retries a request, but not a body that breaks off.
        broke_off = retry_if_exception_type((IncompleteReadError, ResponseStreamingError))
        retrying = Retrying(retry=broke_off, stop=stop_after_attempt(3), reraise=True)
        with self._explained(unless="NoSuchKey"):
            return retrying(lambda: bytes(client.get_object(**self._key(name))["Body"].read()))
        return b""

    def read_all(self, names: Sequence[bytes]) -> list[bytes]:
        self.connect()
        with ThreadPoolExecutor(TRANSFERS) as pool:
            return list(pool.map(self.read, names))

    def _key(self, name: bytes) -> dict[str, str]:
        return {"Bucket": self._name, "Key": f"{self._prefix}/{name.hex()}"[1:]}

    @contextmanager
    def _explained(self, unless: str | None = None) -> Iterator[None]:
        """Only an error's code or class is given: its text may quote a header, or an endpoint with a password."""
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (ClientError, BotoCoreError, ValueError) as error:
            code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
            if code is not None and code == unless:
                return
            cause = "an AWS_ setting is malformed" if type(error) is ValueError else code or type(error).__name__
            raise StoreError(
                f"The blobs in {self.address} cannot be used: {cause}. Check that the bucket exists, "
                "AWS_ENDPOINT_URL, and the credentials in the environment; then try again."
            ) from None
