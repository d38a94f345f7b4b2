"""An S3 server (moto) on loopback, for the tests and the benchmarks. As a script, it prints its endpoint."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

BUCKET = "market"
SECRET = "dummy-secret-key"


def environment(endpoint: str) -> dict[str, str]:
    """With the endpoint and the credentials given, no library looks for either anywhere else."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy-key-id",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }


@contextmanager
def pointed_at(endpoint: str) -> Iterator[None]:
    """In place of all the user's own AWS settings."""
    own = environment(endpoint)
    saved = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("AWS_") or name in own}
    os.environ.update(own)
    try:
        yield
    finally:
        for name in own:
            os.environ.pop(name, None)
        os.environ.update(saved)


@contextmanager
def s3_server(wrap: Callable = lambda app: app) -> Iterator[str]:
    """Gives its endpoint. It has one bucket. `wrap` is WSGI middleware."""
    from moto.moto_server.werkzeug_app import create_backend_app
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app = create_backend_app("s3")
    assert app.test_client().put(f"/{BUCKET}").status_code == 200
    server = make_server("127.0.0.1", 0, wrap(app), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


if __name__ == "__main__":
    import sys

    with s3_server() as address:
        print(address, flush=True)
        sys.stdin.read()  # so that it ends with whoever started it
