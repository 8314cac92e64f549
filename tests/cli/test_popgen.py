"""The shipped pipeline, against a server that misbehaves."""
import pytest

import popgen
from servers import Reply


def test_it_recovers_and_repeats_nothing(box, server):
    vcf, table, diversity = popgen.make(box)
    server.replies = {
        "/chr22.vcf.gz": [
            Reply(503, headers={"Retry-After": 1}),
            Reply(body=vcf, cut=True),
            Reply(body=vcf),
        ],
        "/populations.tsv": [Reply(body=table)],
    }
    result = box.run("--set", f"mirror={server.url}")
    assert {
        name: m["attempt_count"] for name, m in result["modules"].items() if m["attempt_count"] != 1
    } == {"calls": 3}
    first, second = (row for row in box.ledger() if row["action"])
    assert first["delay_ms"] == 1000 and second["reason"].startswith(
        "transient: the transfer was cut short"
    )
    values = {row[1]: float(row[2]) for row in map(str.split, box.lines("summary.tsv"))}
    assert 0 < values.pop("CHB-YRI") < 1 and values == pytest.approx(diversity, abs=0.011)
    assert box.ran("--set", f"mirror={server.url}") == []


def test_a_404_stops_it_after_one_attempt(box, server):
    popgen.make(box)
    assert "verdict: http: HTTP 404" in box("run", "--set", f"mirror={server.url}", status=1).stdout
    assert server.count("/chr22.vcf.gz") == 1
