"""What sandbox = strict stops."""
import socket

import pytest

from sandbox import policy

EVERYTHING = "read write tcp udp fork signal"


@pytest.mark.parametrize("sandbox, worked", [("fork", EVERYTHING), ("strict", "")])
def test_strict_stops_what_fork_allows(box, sandbox, worked):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        box.env.update(
            TEST_READ=str(box.write("private", "x")),
            TEST_WRITE=str(box / "written"),
            TEST_PORT=str(listener.getsockname()[1]),
        )
        box.chain(
            policy("x", "intruder", sandbox=sandbox, env="TEST_READ TEST_WRITE TEST_PORT"),
            max_attempts=2,
        )
        box.plan("[plan]\nchain = chain.ini\n[module m]\nrun = test $MULLIGAN_ATTEMPT = 2")
        assert box.run()["modules"]["m"]["recovered"]
    assert box.ledger()[0]["reason"] == f"x: constructor [{worked}] evaluate [{worked}]"
    assert (box / "written").exists() == bool(worked)


def test_the_shipped_policies_work_under_it(box):
    box.chain(
        policy("rules", "rules", sandbox="strict", r__message="^lic.nce"),
        *(
            policy(name, name, sandbox="strict")
            for name in ("breaker", "escalate", "http", "transient")
        ),
    )
    verdicts = box.decide(
        {"stderr": "licence"},
        {"stderr": "HTTP Error 404: Not Found"},
        {"stderr": "x: Connection refused"},
    )
    assert [(v["trail"][-1]["policy"], v["action"]) for v in verdicts] == [
        ("rules", "retry"),
        ("http", "fail"),
        ("transient", "retry"),
    ]
