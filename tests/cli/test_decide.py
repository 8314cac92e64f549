"""What decide reads and writes."""
import json
import subprocess

import pytest

from sandbox import policy

RETRY = policy("p", "puppet", action="retry")


def test_decide_answers_each_line_at_once_and_names_a_bad_one(box):
    box.chain(RETRY)
    host = box.start(
        "decide", "--chain", "chain.ini", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    for line in (
        b'\xef\xbb\xbf{"id": "a", "signal": null, "x": 1}\r\n',
        b'{"attempt": 0}\n\n{"id": "a"}\n',
    ):
        host.stdin.write(line)
        host.stdin.flush()
        assert json.loads(host.stdout.readline())["id"] == "a"
    host.communicate()
    assert host.returncode == 2 and box.read("host.log").startswith("stdin:2: attempt: ")


def test_decide_takes_what_python_writes(box):
    box.chain(policy("p", "rules", r__signal="KILL", r__output="\ufffd 😀"))
    verdict = box.verdict(stderr="error: \udc80 😀", exit_code=-9, timeout_ms=1 << 40)
    assert verdict["action"] == "retry"


def test_wait_is_the_backoff_under_max_delay_and_null_when_no_retry_follows(box):
    box.chain(RETRY, max_attempts=4, backoff="1s", backoff_factor=3, max_delay="5s")
    answers = box.decide(*({"attempt": n} for n in range(1, 5)), {"attempt": 4, "max_attempts": 9})
    assert [answer["wait_ms"] for answer in answers] == [1000, 3000, 5000, None, 5000]
    assert {(answer["action"], answer["delay_ms"]) for answer in answers} == {("retry", None)}


@pytest.mark.parametrize("action, wait", [("retry", 5000), ("fail", None), ("default", None)])
def test_wait_follows_the_policy(box, action, wait):
    box.chain(policy("p", "puppet", action=action, delay="1h"), max_attempts=2, max_delay="5s")
    assert box.verdict()["wait_ms"] == wait


def test_no_wait_passes_the_deadline(box):
    box.chain(RETRY, max_attempts=2, backoff="10s", deadline="1m")
    answers = box.decide({"spent_ms": 40000}, {"spent_ms": 55000}, {"spent_ms": 59500})
    assert [answer["wait_ms"] for answer in answers] == [10000, 4000, None]


def test_jitter_keeps_equal_callers_apart(box):
    box.chain(RETRY, max_attempts=2, backoff="100s", jitter="50%")
    waits = {answer["wait_ms"] for answer in box.decide(*[{}] * 20)}
    assert len(waits) > 10 and all(50000 <= wait <= 150000 for wait in waits)


def test_it_writes_the_error_that_it_found(box):
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 7\n'
    answer = box.verdict("default", stderr=trace)
    assert (answer["error_type"], answer["error_message"]) == ("KeyError", "7")


@pytest.mark.parametrize("number", ["9" * 30, "-" + "9" * 400, "1e999", "NaN", "-Infinity"])
def test_a_number_that_cannot_be_held_matters_only_where_it_is_read(box, number):
    line = f'{{"id": 7, "trace": [{number}], "error_message": "\\" {number}", "exit_code": 75}}'
    answer = json.loads(box("decide", input=line).stdout)
    assert (answer["id"], answer["action"]) == (7, "retry")
    assert answer["error_message"] == f'" {number}'
    done = box("decide", input=f'{{"attempt": {number}}}', status=2)
    assert done.stderr.startswith("stdin:1: attempt: expected a whole number")


@pytest.mark.parametrize(
    "key, value",
    [
        ("error_types", "OSError"),
        ("error_types", [1]),
        ("error_message", 5),
        ("http_status", "503"),
        ("retry_after_ms", -5),
        ("signal", "SIGNOPE"),
        ("seed", "xyz"),
        ("kind", "none"),
    ],
)
def test_a_wrong_value_is_named(box, key, value):
    done = box("decide", input="{}\n" + json.dumps({key: value}), status=2)
    assert done.stderr.startswith(f"stdin:2: {key}: ") and len(done.stdout.splitlines()) == 1


def test_record_keeps_failures_in_execs_ledger(box):
    box.chain(RETRY, max_attempts=2, backoff="3s")
    failures = [{"module": "load", "attempt": 3, "max_attempts": 5, "stderr": "Error: x"}, {}]
    box.decide(*failures)
    assert not (box / "home").exists()
    box.decide(*failures, flags=["--record"])
    (row,) = box.ledger("--user", "--run", "1")
    assert (row["module"], row["attempt"], row["reason"]) == ("load", 3, "p: retry")
    assert (row["delay_ms"], row["trail"][0]["policy"]) == (3000, "p")
    assert "Error: x" in box("explain", "--user", "--run", "1").stdout
    for command in "status", "failures":
        assert "load" in box(command, "--user").stdout
    done = box("replay", "--user", "--chain", "chain.ini", "--check")
    assert done.stdout == "0 of 2 verdicts changed.\n"


def test_a_ledger_that_cannot_be_written_costs_no_answer(box):
    box.write("file", "")
    done = box("decide", "--record", "--state", "file/state", input='{"exit_code": 75}')
    assert json.loads(done.stdout)["action"] == "retry" and "not recorded" in done.stderr


def test_what_the_caller_knows_wins_over_the_output(box):
    stderr = "curl: (22) The requested URL returned error: 404"
    answer = box.verdict("default", stderr=stderr, http_status=429, retry_after_ms=7000)
    assert (answer["action"], answer["wait_ms"]) == ("retry", 7000)
    box.env["API_TOKEN"] = "hunter2hunter2"
    box.chain(policy("p", "rules", r__exception="ConnectionError"))
    given = {"error_type": "acme.Flaky", "error_message": "\033[1mlost hunter2hunter2"}
    assert box.verdict(**given)["action"] == "default"
    answer = box.verdict(**given, stderr=stderr, error_types=["acme.Flaky", "ConnectionError"])
    assert (answer["action"], answer["error_type"]) == ("retry", "acme.Flaky")
    assert answer["error_message"] == "lost ***"
