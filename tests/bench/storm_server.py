"""A loopback file server with seeded faults, a rate limit and outages. It counts requests."""
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SEED = 1
FILE_COUNT = 300
FILE_BYTES = 64 * 1024
ATTEMPTS = 4
MISSING_SHARE = 0.05  # of the files
UNAVAILABLE_SHARE = 0.10  # of the requests for the other files
CUT_SHARE = 0.05
RETRY_AFTER_SECONDS = 1
LATENCY_SECONDS = 0.05


class Answer(Enum):
    WHOLE = auto()
    CUT = auto()
    UNAVAILABLE = auto()
    MISSING = auto()
    REFUSED = auto()
    BROKEN = auto()


@dataclass(frozen=True)
class File:
    content: bytes
    faults: tuple[Answer, ...] = ()  # the answers to its first requests
    is_broken: bool = False


@dataclass(frozen=True)
class Trouble:
    rate: int = 0  # requests a second, and the largest burst; 0 is no limit
    down_after: int = 0  # requests
    down_seconds: float = 0


def draw_faults(dice: random.Random) -> tuple[Answer, ...]:
    """Fewer faults than attempts, so that every file that exists can be had."""
    faults: list[Answer] = []
    while len(faults) < ATTEMPTS - 1:
        roll = dice.random()
        if roll < UNAVAILABLE_SHARE:
            faults.append(Answer.UNAVAILABLE)
        elif roll < UNAVAILABLE_SHARE + CUT_SHARE:
            faults.append(Answer.CUT)
        else:
            break
    return tuple(faults)


def draw_files(seed: int) -> dict[str, File | None]:
    """The files by name, with None for those that are missing."""
    dice = random.Random(seed)
    names = [f"f{number:03}" for number in range(FILE_COUNT)]
    missing = dice.sample(names, round(FILE_COUNT * MISSING_SHARE))
    return {
        name: None if name in missing else File(dice.randbytes(FILE_BYTES), draw_faults(dice))
        for name in names
    }


def can_be_had(file: File | None) -> bool:
    return file is not None and not file.is_broken


def plain_files(count: int, broken: int = 0) -> dict[str, File | None]:
    """Files without faults, but for some that always get a 500."""
    dice = random.Random(SEED)
    unlucky = dice.sample(range(count), broken)
    return {
        f"f{number:03}": File(dice.randbytes(FILE_BYTES), is_broken=number in unlucky)
        for number in range(count)
    }


class Site:
    """Chooses each answer. A refused request does not use up one of its file's faults."""

    def __init__(
        self,
        files: dict[str, File | None],
        trouble: Trouble,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.files = files
        self.admitted: Counter[str] = Counter()
        self.refused = 0
        self.into_outage = 0
        self._trouble = trouble
        self._down_at: float | None = None
        self._clock = clock
        self._tokens = float(trouble.rate)
        self._filled_at = clock()
        self._lock = threading.Lock()

    def _take_token(self) -> bool:
        now, rate = self._clock(), self._trouble.rate
        self._tokens = min(self._tokens + (now - self._filled_at) * rate, rate)
        self._filled_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True

    def _is_down(self) -> bool:
        if not self._trouble.down_seconds or self.admitted.total() < self._trouble.down_after:
            return False
        if self._down_at is None:
            self._down_at = self._clock()
        return self._clock() < self._down_at + self._trouble.down_seconds

    def answer(self, name: str) -> Answer:
        with self._lock:
            if self._is_down():
                self.into_outage += 1
                return Answer.UNAVAILABLE
            if self._trouble.rate and not self._take_token():
                self.refused += 1
                return Answer.REFUSED
            earlier = self.admitted[name]
            self.admitted[name] += 1
        file = self.files.get(name)
        if file is None:
            return Answer.MISSING
        if file.is_broken:
            return Answer.BROKEN
        return file.faults[earlier] if earlier < len(file.faults) else Answer.WHOLE

    def wasted(self) -> int:
        """The requests after the first for each file that cannot be had."""
        return sum(
            count - 1 for name, count in self.admitted.items() if not can_be_had(self.files[name])
        )

    def intact(self, folder: Path) -> int:
        """How many of the files are in the folder, byte for byte."""
        return sum(
            (folder / name).read_bytes() == file.content
            for name, file in self.files.items()
            if file and (folder / name).exists()
        )


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # a full queue would cost a client a second
    site: Site


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def do_GET(self) -> None:
        name = self.path.removeprefix("/")
        answer = self.server.site.answer(name)
        file = self.server.site.files.get(name)
        time.sleep(LATENCY_SECONDS)
        if answer is Answer.REFUSED:
            self.send_head(HTTPStatus.TOO_MANY_REQUESTS)
        elif answer is Answer.UNAVAILABLE:
            self.send_head(HTTPStatus.SERVICE_UNAVAILABLE)
        elif answer is Answer.BROKEN:
            self.send_head(HTTPStatus.INTERNAL_SERVER_ERROR)
        elif file is None:
            self.send_head(HTTPStatus.NOT_FOUND)
        elif answer is Answer.CUT:
            self.send_head(HTTPStatus.OK, len(file.content))
            self.wfile.write(file.content[: FILE_BYTES // 2])
            self.close_connection = True
        else:
            self.send_head(HTTPStatus.OK, len(file.content))
            self.wfile.write(file.content)

    def send_head(self, status: HTTPStatus, length: int = 0) -> None:
        self.send_response_only(status)
        if status is HTTPStatus.TOO_MANY_REQUESTS:
            self.send_header("Retry-After", str(RETRY_AFTER_SECONDS))
        self.send_header("Content-Length", str(length))
        self.end_headers()


@contextmanager
def serving(site: Site) -> Iterator[str]:
    """Gives the site's URL."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.site = site
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
