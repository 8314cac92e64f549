"""The row `storm`: each tool downloads the same files from a server that misbehaves."""
import os
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path

from storm_scenes import INPUTS, SCENES, Scene, Setup
from storm_server import Site, can_be_had, serving

TIME_LIMIT_SECONDS = 240


@dataclass(frozen=True)
class Result:
    setup: Setup
    intact: int
    requests: int
    in_vain: int
    seconds: float


def write_inputs(folder: Path, names: list[str], url: str) -> None:
    lists = {
        "names": "".join(f"{name}\n" for name in names),
        "urls": "".join(f"url = {url}/{name}\noutput = got/{name}\n" for name in names),
    }
    for name, text in {**INPUTS, **lists}.items():
        (folder / name).write_text(text)
    (folder / "got").mkdir()


def time_command(command: str, folder: Path, url: str) -> float:
    """Its status says nothing, because some files cannot be had."""
    began = time.perf_counter()
    with open(folder / "printed", "w") as printed, subprocess.Popen(
        ["bash", "-c", command],
        cwd=folder,
        env={**os.environ, "URL": url},
        stdin=subprocess.DEVNULL,
        stdout=printed,
        stderr=printed,
        start_new_session=True,
    ) as process:
        try:
            process.wait(TIME_LIMIT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
    return time.perf_counter() - began


def download(root: Path, scene: Scene, setup: Setup) -> Result:
    """Runs one set-up, in a new folder and against a new server."""
    folder = Path(tempfile.mkdtemp(dir=root))
    site = Site(scene.files, scene.trouble)
    with serving(site) as url:
        write_inputs(folder, list(scene.files), url)
        seconds = time_command(setup.command, folder, url)
    turned_away = site.refused + site.into_outage
    requests = site.admitted.total() + turned_away
    if not requests:
        raise RuntimeError(f"{setup.command} made no request:\n{(folder / 'printed').read_text()}")
    in_vain = turned_away + site.wasted()
    return Result(setup, site.intact(folder / "got"), requests, in_vain, seconds)


def count_recoverable(scene: Scene) -> int:
    if scene.trouble.down_seconds == inf:
        return 0
    return sum(can_be_had(file) for file in scene.files.values())


def meets_targets(scene: Scene, ours: Result, peers: list[Result]) -> dict[str, bool]:
    has_all = ours.intact == count_recoverable(scene)
    complete = [peer for peer in peers if peer.intact == count_recoverable(scene)]
    targets = {
        "every file that can be had": has_all,
        f"within {scene.most_seconds} s": ours.seconds <= scene.most_seconds,
        f"at most {scene.most_in_vain} requests in vain": ours.in_vain <= scene.most_in_vain,
    }
    told = [peer for peer in complete if peer.setup.knows_rate]
    if told:
        is_fastest = all(ours.seconds <= peer.seconds for peer in told)
        targets["faster than the peers that were told the rate"] = has_all and is_fastest
    if 0 < scene.trouble.down_seconds < inf:
        as_soon = [peer for peer in complete if peer.seconds <= ours.seconds]
        is_tenth = all(ours.in_vain * 10 <= peer.in_vain for peer in as_soon)
        targets["a tenth of the requests of any peer that recovers as soon"] = is_tenth
    return targets


def report(scene: Scene, results: list[Result]) -> None:
    print(f"  {scene.title}:")
    for result in results:
        name = result.setup.name + (", told the rate" if result.setup.knows_rate else "")
        stopped = " (stopped)" if result.seconds >= TIME_LIMIT_SECONDS else ""
        print(
            f"    {name:26} {result.intact:3} of {count_recoverable(scene)} intact,"
            f" {result.requests:4} requests, {result.in_vain:4} in vain,"
            f" {result.seconds:5.1f} s{stopped}"
        )
    peers = [result for result in results if result.setup.name != "mulligan"]
    for target, is_met in meets_targets(scene, results[0], peers).items():
        print(f"    {target}: {'met' if is_met else 'MISSED'}", flush=True)


def play(root: Path, scene: Scene) -> list[Result]:
    """Where they mostly wait for an outage, the tools run side by side. Else they take turns."""
    run = partial(download, root, scene)
    with ThreadPoolExecutor(len(scene.setups) if scene.trouble.down_seconds else 1) as pool:
        return list(pool.map(run, scene.setups))


def storm(root: Path) -> None:
    """downloads through rate limits, outages, cut transfers and files that cannot be had"""
    for scene in SCENES.values():
        report(scene, play(root, scene))
