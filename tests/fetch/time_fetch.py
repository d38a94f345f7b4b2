"""Times a fetch of many symbols from the local server, with pacing off: python tests/fetch/time_fetch.py [STORE]"""

import json
import sys
import tempfile
import time
from contextlib import closing

from local_vendors import DAY, Answer, Server, Share, Yahoo, seconds

import pit
from pit import times

SYMBOLS = [f"S{number}" for number in range(500)]
NIGHTS = 5


def main(address: str) -> None:
    quarters = {f"{year}-{month:02}-15": 0.5 for year in range(2015, 2025) for month in (2, 5, 8, 11)}
    yahoo, made = Yahoo({"S0": Share("2015-03-16", dividends=quarters)}), {}

    def answer(asked):
        """Made once a run, so that the server's own work is not timed."""
        if not made:
            made["reply"] = json.dumps(yahoo(asked._replace(path="/S0")).body)
        return Answer(made["reply"].replace('"S0"', json.dumps(asked.path.rpartition("/")[2])).encode())

    with closing(Server()) as server, pit.connect(address, create=True) as store:
        server.routes["/"] = answer
        for night in range(NIGHTS):
            ahead = (seconds("2025-03-10T22:00Z") + night * DAY - int(time.time())) * times.SECOND
            times.now = lambda ahead=ahead: time.time_ns() // 1000 + ahead
            made.clear()
            started = time.perf_counter()
            report = store.fetch.yahoo(SYMBOLS, url=server.url, rate=1e9, errors="raise")
            print(f"Night {night + 1}: {time.perf_counter() - started:.1f} s. {report.summary}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1] if sys.argv[1:] else f"{folder}/timed.db")
