"""Plugins in Rust, from `plugin new --language rust`, built offline with the system's cargo."""
import json
import shutil

import pytest

from sandbox import SOURCE, Box, policy

pytestmark = [pytest.mark.plain_build, pytest.mark.xdist_group("rust")]


def build(box, name, source=None):
    box("plugin", "new", "--language", "rust", name)
    if source:
        shutil.copy(SOURCE / source, box / name / "src/lib.rs")
    box.shell(f"cd {name} && RUSTFLAGS=-Dwarnings cargo build --offline")
    return box / name / f"target/debug/lib{name}.so"


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    return build(Box(tmp_path_factory.mktemp("rust")), "echo", "tests/plugins/echo.rs")


def test_the_steps_that_it_prints_work(box):
    printed = box("plugin", "new", "--language", "rust", "busy-api").stdout
    box.env.update(CARGO_NET_OFFLINE="true", RUSTFLAGS="-Dwarnings")
    done = box.shell("set -e\n" + printed.split("then:")[1], status=75)
    assert "2 passed" in done.stdout and "it works under sandbox = strict" in done.stdout
    assert "mine: the service is busy" in done.stderr


def test_the_example(box):
    plugin = build(box, "same", "sdk/examples/same.rs")
    box("plugin", "check", "--strict", plugin)
    box.chain(policy("s", plugin))
    verdicts = box.decide(*({"stderr": text} for text in "abbb"), flags=["--history"])
    assert [verdict["action"] for verdict in verdicts] == ["default", "default", "default", "fail"]


def test_every_field_arrives(box, echo):
    box.chain(policy("e", echo, delay="2s", memory="3G", limit="4m"))
    failure = {
        "kind": "timeout",
        "module": "m",
        "command": "c",
        "folder": "/f",
        "signal": 15,
        "stderr": "e",
        "stdout": "o",
        "error_type": "A",
        "error_types": ["A", "B"],
        "error_message": "broke",
        "http_status": 503,
        "retry_after_ms": 1,
        "oom_kills": 2,
        "attempt": 3,
        "max_attempts": 4,
        "duration_ms": 5,
        "spent_ms": 6,
        "peak_memory_mb": 7,
        "memory_mb": 8,
        "timeout_ms": 9,
        "seed": "000000000000000a",
        "ended_ms": 11,
        "idempotent": True,
        "server": "s:1",
    }
    first, second = box.decide(failure, {"module": "history"}, flags=["--history"])
    assert (first["delay_ms"], first["memory_mb"], first["timeout_ms"]) == (2000, 3072, 240000)
    assert (first["max_attempts"], first["condition"], first["server"]) == (9, "busy", "pool")
    for expected in [
        'turned_away: false, idempotent: true, left_download: None, replayed: false, server: "s:1"',
        'kind: Timeout, module: "m", command: "c", folder: "/f", exit_code: Some(1), '
        'signal: Some(15), error_type: "A", error_types: ["A", "B"], error_message: "broke", ',
        'stderr_tail: "e", stdout_tail: "o", http_status: Some(503), retry_after: Some(1ms), '
        "oom_kills: 2, attempt: 3, max_attempts: 4, duration: 5ms, spent: 6ms, "
        "peak_memory_mb: Some(7), memory_mb: Some(8), timeout: Some(9ms), seed: 10, ended: 11ms",
    ]:
        assert expected in first["trail"][0]["reason"]
    assert second["trail"][0]["reason"] == (
        '[Attempt { kind: Timeout, module: "m", attempt: 3, exit_code: Some(1), signal: Some(15), '
        'error_type: "A", error_message: "broke", duration: 5ms, action: Retry, retried: true, '
        'signature: "A: broke (HTTP 503)", server: "s:1", waited_out: false }]'
    )


def test_a_panic_is_an_error_and_a_long_reason_is_cut(box, echo):
    box.chain(policy("e", echo, sandbox="strict", greet="yes"))
    lines = "".join(json.dumps({"module": name}) + "\n" for name in ("panic", "file", "long"))
    done = box("decide", "--chain", "chain.ini", input=lines)
    assert [json.loads(line)["trail"][0]["reason"] for line in done.stdout.splitlines()] == [
        "panicked: at attempt 1",
        "no file, after strict refused to let it open chain.ini",
        "é" * 1023,
    ]
    assert done.stderr.endswith("policy e: hello from e\n")


@pytest.mark.parametrize(
    "key, field, values",
    [
        ("delay", "delay_ms", ["1.5", "250ms", "1h30m", "1 H 2 min", "0.0001s", "0"]),
        ("delay", "delay_ms", ["'2s' ; why", "3s # why", "", "soon", "-1s", "1h30", "1s#", "'1s"]),
        ("delay", "delay_ms", ["1e3", "1.2.3s", "9" * 20 + "d"]),
        ("memory", "memory_mb", ["512M", "1.5GiB", "1k", '"2 tb"', "512", "1G2M", "9999999T"]),
    ],
)
def test_options_are_read_as_in_c(box, echo, key, field, values):
    for value in values:
        box.chain(policy("c", "puppet", action="retry", **{key: value}))
        in_c = box.verdict()[field]
        box.chain(policy("rust", echo, **{key: value}))
        if in_c is None:
            errors = box("check", "--chain", "chain.ini", status=2).stderr
            assert errors.startswith(f"chain.ini:5: {key}: found "), value
        else:
            assert box.verdict()[field] == in_c, value
