import os
import re
import signal
import subprocess
import sys

import httpx
import pytest
from serving import TOKEN, serving

import pit
from pit.cli import main
from pit.web import server

EVERYTHING = ("/", "/api/log", "/api/openapi.json", "/static/console.css", "/nothing")


def test_without_a_token_only_loopback_is_a_host(demo):
    for host in ("localhost", "LOCALHOST:9", "127.0.0.1:8000", "[::1]:8000"):
        assert demo.get("/api/log", headers={"Host": host}).status_code == 200
    for host in (
        "other.invalid",
        "localhost.other.invalid",
        "127.0.0.1.other.invalid",
        "localhost:80@other.invalid",
        "",
    ):
        assert {demo.get(path, headers={"Host": host}).status_code for path in EVERYTHING} == {403}


def test_with_a_token_everything_needs_it(demo_store):
    with serving(demo_store, token=TOKEN) as client:
        wrong = ("", "Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Basic é".encode(), TOKEN)
        for header in wrong:
            assert {client.get(path, headers={"Authorization": header}).status_code for path in EVERYTHING} == {401}
        refusal = client.get("/api/log", params={"token": TOKEN})
        assert (refusal.status_code, TOKEN in refusal.text) == (401, False)
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "desk.invalid"}
        assert client.get("/api/openapi.json", headers=bearer).json()["security"] == [{"token": []}]
        assert client.get("/ledger", auth=("anyone", TOKEN)).status_code == 200


def test_nothing_can_be_written_framed_or_loaded_from_elsewhere(demo):
    for method in ("POST", "PUT", "DELETE"):
        assert demo.request(method, "/api/bars").json()["error"] == "read_only"
    for path in EVERYTHING:
        policy = demo.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy)) == {"'none'", "'self'"}


def test_an_unforeseen_error_is_not_shown(demo, monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("postgresql://me:secret@db/market")

    monkeypatch.setattr(pit.Store, "log", broken)
    for path in ("/api/log", "/ledger"):
        reply = demo.get(path)
        assert (reply.status_code, "secret" in reply.text, "Traceback" in reply.text) == (500, False, False)
        assert "could not answer" in reply.text


def test_the_command_refuses_what_is_unsafe_or_taken(demo_file, tmp_path, capsys, monkeypatch):
    def refusal(*arguments):
        assert main(["serve", "--store", str(demo_file), *arguments]) == 1
        return capsys.readouterr().err

    monkeypatch.delenv("PIT_TOKEN", raising=False)
    with server.listening("127.0.0.1", 0) as taken:
        assert "is in use. Give another with --port" in refusal("--port", str(taken.getsockname()[1]))
    monkeypatch.delattr(server, "listening")
    for host in ("0.0.0.0", "::", ""):
        assert "Set PIT_TOKEN" in refusal("--host", host)
    for text in ("", "hunter2\n"):
        (tmp_path / "token").write_text(text)
        said = refusal("--token-file", str(tmp_path / "token"))
        assert ("at least 16" in said, "hunter2" in said) == (True, False)


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a POSIX signal")
def test_the_command_serves_until_ctrl_c(demo_file):
    command = [sys.executable, "-m", "pit", "serve", "--store", demo_file, "--port", "0"]
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, env=os.environ | {"PIT_TOKEN": TOKEN}, text=True, **pipes) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                assert [client.get("/api/log", auth=auth).status_code for auth in (None, ("", TOKEN))] == [401, 200]
                process.send_signal(signal.SIGINT)
                out, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, err, TOKEN in out) == (0, "", False)
