import re
import tempfile
from pathlib import Path

from cli_running import ok, run

import pit


def test_the_demo_shows_what_its_store_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    ran = run("demo")
    assert (ran.code, ran.err) == (0, "")
    assert "SIMULATED" in ran.out.splitlines()[0]
    (file,) = tmp_path.glob("pit-demo-*/demo.db")
    with pit.connect(file) as store:
        before, after = (
            store.as_of(day).bars("SIMA").panel().loc["2023-03-31", "SIMA"] for day in ("2023-03-31", "2023-04-03")
        )
        assert (before, after) == (3706.1, 370.61)
        assert store.as_of().bars("SIMA").panel().pct_change().abs().max().item() < 0.03
        assert store.as_of("2023-04-14").universe("sim3").symbols() == ["SIMA", "SIMB", "SIMC"]
        assert f"no problems.\nDigest: {store.audit.digest()}\n" in ran.out
    assert "SIMC left on 2023-04-17" in ran.out
    assert f"came as {before}, and as {after} on 2023-04-03" in ran.out
    assert "SIMA split 4 for 1 on 2023-05-08" in ran.out
    traced = re.findall(r"(\S+\.csv), line (\d+)\n  > (.*)", ran.out)
    assert len(traced) == 3
    for name, number, text in traced:
        assert (file.parent / "files" / name).read_text().splitlines()[int(number) - 1] == text
    suggested = re.findall(r"^  pit (.*)", ran.out, re.MULTILINE)
    assert [re.search(r"(\d+) rows as of", ok(line))[1] for line in suggested] == ["8", "5", "2"]


def test_the_demo_overwrites_nothing_and_leaves_the_users_store_alone(monkeypatch):
    monkeypatch.setenv("PIT_URL", "tour/demo.db")
    ok("demo tour")
    first = {file: file.read_bytes() for file in Path("tour").rglob("*") if file.is_file()}
    ok("--store tour/demo.db demo tour")
    assert {file: file.read_bytes() for file in first} == first
    assert sorted(map(str, Path("tour").rglob("demo.db"))) == ["tour/run-2/demo.db", "tour/run-3/demo.db"]
    one, other = ([file.read_text() for file in sorted(Path(f"tour/run-{n}/files").iterdir())] for n in (2, 3))
    assert one == other
