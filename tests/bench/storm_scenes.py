"""The scenes of the row `storm`: how the server misbehaves, and how each tool is set up for it."""
import sys
from dataclasses import dataclass
from math import inf
from pathlib import Path

from storm_server import ATTEMPTS, LATENCY_SECONDS, SEED, File, Trouble, draw_files, plain_files

JOBS = 8
RATE = 20
ENOUGH = 200  # attempts

PLAN = """\
[plan]
chain = default

[module fetch]
foreach = name from names
outputs = got/${name}
run = curl -fsS "$URL/$name" -o "got/$name"
"""
SNAKEFILE = """\
rule all:
    input: expand("got/{name}", name=open("names").read().split())

rule fetch:
    output: "got/{name}"
    shell: "sleep $PACE; curl -fsS $URL/{wildcards.name} -o {output} || {{ sleep $WAIT; false; }}"
"""
INPUTS = {
    "plan.ini": PLAN,
    "told.ini": f"{PLAN}pool = site\n[pools]\nsite = {JOBS}, {RATE}/s\n",
    "impatient.ini": f"{PLAN}patience = 8s\n",
    "Snakefile": SNAKEFILE,
}

GET = "curl -fsS --remove-on-error"
GET_ONE = "$URL/{} -o got/{}"


@dataclass(frozen=True)
class Setup:
    name: str
    command: str  # for bash, with $URL set
    knows_rate: bool = False


@dataclass(frozen=True)
class Scene:
    title: str
    files: dict[str, File | None]
    trouble: Trouble
    setups: tuple[Setup, ...]  # the first is the one that the targets are for
    most_seconds: float
    most_in_vain: int  # requests that are refused, go into an outage, or are wasted


def run_plan(file: str = "plan.ini") -> str:
    return f"mulligan run -j{JOBS} -f {file}"


def run_execs() -> str:
    return f"xargs -P0 -I{{}} mulligan exec --state state -- curl -fsS {GET_ONE} < names"


def curl(jobs: int, attempts: int, options: str = "") -> str:
    at_once = f"--parallel --parallel-immediate --parallel-max {jobs}"
    return f"{GET} --retry {attempts - 1} {options} {at_once} -K urls"


def parallel(jobs: int, attempts: int, wait: float, options: str = "") -> str:
    """It has no delay between attempts, so the command sleeps after a failure."""
    job = f"{GET} {GET_ONE} || (sleep {wait}; false)"
    return f"parallel -j{jobs} --retries {attempts} {options} '{job}' :::: names"


def snakemake(jobs: int, attempts: int, wait: float, pace: float = 0) -> str:
    """Nor has this, and its --max-jobs-per-second holds only for clusters."""
    options = f"-c{jobs} --retries {attempts - 1} --keep-going --scheduler greedy"
    return f"WAIT={wait} PACE={pace:.2f} snakemake {options}"


def tenacity(jobs: int, attempts: int, wait: float, pace: float = 0) -> str:
    script = Path(__file__).with_name("storm_tenacity.py")
    return f"{sys.executable} {script} $URL {jobs} {attempts} {wait} {pace}"


def peers(jobs: int, attempts: int) -> tuple[Setup, ...]:
    return (
        Setup("curl, every second", curl(jobs, attempts, "--retry-delay 1")),
        Setup("curl, doubling", curl(jobs, attempts)),
        Setup("parallel, every second", parallel(jobs, attempts, 1)),
        Setup("Snakemake, every second", snakemake(jobs, attempts, 1)),
        Setup("tenacity, every second", tenacity(jobs, attempts, 1)),
        Setup("tenacity, doubling", tenacity(jobs, attempts, 0)),
    )


# Only tenacity can retry a cut transfer and not a 404. So the others' attempts have a price, and
# they get no more than they need. curl ignores --rate under --parallel, so GNU parallel paces it.
PACED_CURL = f"{GET} --retry {ATTEMPTS - 1} --retry-delay 1 --retry-all-errors"
LIMIT_SETUPS = (
    Setup("mulligan", run_plan()),
    Setup("curl", curl(JOBS, 12, "--retry-delay 1 --retry-all-errors")),
    Setup("parallel", parallel(JOBS, 12, 1)),
    Setup("Snakemake", snakemake(JOBS, 12, 1)),
    Setup("tenacity", tenacity(JOBS, ENOUGH, 0.1)),
    Setup("mulligan", run_plan("told.ini"), True),
    Setup("curl", f"parallel -j{JOBS} --delay {1 / RATE} {PACED_CURL} {GET_ONE} :::: names", True),
    Setup("parallel", parallel(JOBS, ATTEMPTS, 0, f"--delay {1 / RATE}"), True),
    Setup("Snakemake", snakemake(JOBS, ATTEMPTS, 0, JOBS / RATE - LATENCY_SECONDS), True),
    Setup("tenacity", tenacity(JOBS, ENOUGH, 0.1, 1 / RATE), True),
)

SCENES = {
    "limit": Scene(
        f"300 files, {RATE} requests a second allowed, 15% faults",
        draw_files(SEED),
        Trouble(rate=RATE),
        LIMIT_SETUPS,
        most_seconds=19.2,
        most_in_vain=40,
    ),
    "outage": Scene(
        "200 files, down for 60 s",
        plain_files(200),
        Trouble(down_after=58, down_seconds=60),
        (Setup("mulligan", run_plan()), *peers(JOBS, ENOUGH)),
        most_seconds=75,
        most_in_vain=50,
    ),
    "alone": Scene(
        "one command, down for 45 s",
        plain_files(1),
        Trouble(down_seconds=45),
        (Setup("mulligan", run_execs()), *peers(1, ENOUGH)),
        most_seconds=54,
        most_in_vain=50,
    ),
    "crowd": Scene(
        "50 commands at once, 2 requests a second allowed",
        plain_files(50),
        Trouble(rate=2),
        (Setup("mulligan", run_execs()), *peers(50, ENOUGH)),
        most_seconds=32,
        most_in_vain=90,
    ),
    "gone": Scene(
        "100 files, never back, each tried for 8 s",
        plain_files(100),
        Trouble(down_seconds=inf),
        (
            Setup("mulligan", run_plan("impatient.ini")),
            Setup("curl, doubling", curl(JOBS, 4)),
            Setup("parallel, every 4 s", parallel(JOBS, 2, 4)),
            Setup("Snakemake, every 4 s", snakemake(JOBS, 2, 4)),
            Setup("tenacity, doubling", tenacity(JOBS, 4, 0)),
        ),
        most_seconds=20,
        most_in_vain=140,
    ),
    "broken": Scene(
        "200 files, of which 3 always get a 500",
        plain_files(200, broken=3),
        Trouble(),
        (Setup("mulligan", run_plan()), *peers(JOBS, ATTEMPTS)),
        most_seconds=22,
        most_in_vain=3 * (ATTEMPTS - 1),
    ),
}
