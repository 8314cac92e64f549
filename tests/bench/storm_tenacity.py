"""storm_tenacity.py URL JOBS ATTEMPTS WAIT PACE: downloads the files in `names`, with tenacity.

WAIT is the seconds between attempts, or 0 for a doubling back-off. PACE is the least seconds
between any two requests. It heeds Retry-After, and does not retry a 404.
"""
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import tenacity

URL, JOBS, ATTEMPTS, WAIT, PACE = sys.argv[1], *map(float, sys.argv[2:])
turn = threading.Lock()


def may_pass(error: BaseException) -> bool:
    return not isinstance(error, HTTPError) or error.code != 404


class Wait(tenacity.wait.wait_base):
    def __call__(self, state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, HTTPError) and "Retry-After" in error.headers:
            return float(error.headers["Retry-After"])
        return WAIT or tenacity.wait_exponential(max=30)(state)


@tenacity.retry(
    retry=tenacity.retry_if_exception(may_pass),
    wait=Wait(),
    stop=tenacity.stop_after_attempt(int(ATTEMPTS)),
)
def fetch(name: str) -> None:
    with turn:
        time.sleep(PACE)
    with urlopen(f"{URL}/{name}") as response:
        Path("got", name).write_bytes(response.read())


with ThreadPoolExecutor(int(JOBS)) as pool:
    for each in Path("names").read_text().split():
        pool.submit(fetch, each)
