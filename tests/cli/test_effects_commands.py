"""What the policy effects makes of the many ways to write a command."""
import pytest

from sandbox import policy

TIMED_OUT = {"exit_code": 28, "stderr": "curl: (28) Operation timed out after 9 milliseconds"}
BUSY = {"exit_code": 22, "stderr": "curl: (22) The requested URL returned error: 503"}
LOST = {"exit_code": 1, "stderr": "ERROR 2013 (HY000): Lost connection to server during query"}
DEADLOCK = {"exit_code": 1, "stderr": "ERROR:  deadlock detected"}
RESET = {"exit_code": 1, "stderr": "npm error network read ECONNRESET"}
NO_MYSQL = {"exit_code": 1, "stderr": "ERROR 2003 (HY000): Can't connect to server on 'db' (111)"}
SILENT = {"exit_code": 1}


def wget_busy(path):
    error = f"http://shop{path}:\n2024-01-01 03:00:00 ERROR 503: Service Unavailable.\n"
    return {"exit_code": 8, "stderr": error, "duration_ms": 5}


STOPPED = [
    ("sudo -u app timeout 30 /usr/bin/curl --json '{}' $URL", TIMED_OUT),
    ("curl -sSfF file=@a $URL", TIMED_OUT),
    ("curl --request=post $URL", TIMED_OUT),
    ('curl -X "$METHOD" $URL', TIMED_OUT),
    ("data='-d a'; curl $data $URL", TIMED_OUT),
    ('curl -d a -H "Idempotency-Key: $(uuidgen)" $URL', TIMED_OUT),
    ('key=$RANDOM; curl -d a -H "Idempotency-Key: $key" $URL', TIMED_OUT),
    ("curl -d a --retry 2 $URL", BUSY),
    ("curl -d a 'https://example.org/users/[1-9]'", BUSY),
    ("curl --mail-rcpt a@example.org -T letter smtp://example.org", TIMED_OUT),
    ("bash -ec 'curl -d a $URL'", TIMED_OUT),
    ("ssh app 'cd x && curl -d a $URL'", TIMED_OUT),
    ("flock lock -c 'curl -d a $URL'", TIMED_OUT),
    ("id=$(curl -d a $URL); curl $URL/$id", BUSY),
    ("curl -d a $URL; ./report", BUSY),
    ("curl -d a $URL | jq -e .ok", SILENT),
    ("curl -sd a $URL", {"exit_code": 56}),
    ("curl -d a $URL 2>log", SILENT),
    ("curl $URL | while read u; do curl -d a $u; done", BUSY),
    ("pay() { curl -d a $1; }; pay $A; pay $B", BUSY),
    ("curl -d a $URL", {"kind": "validation", "exit_code": 0}),
    ("http example.org/pay amount=1", RESET),
    ("gh api repos/a/b/issues -f title=x", RESET),
    ("mysql -pe -e 'INSERT INTO t VALUES (1)' shop", LOST),
    ("mysql shop < load.sql", DEADLOCK),
    ("docker exec -i mysql mysql shop < load.sql", LOST),
    ("kubectl exec db -- psql -c 'call settle()'", RESET),
    ("psql -c 'WITH gone AS (DELETE FROM a RETURNING *) SELECT 1' -c 'SELECT 2'", DEADLOCK),
    ("psql <<E\n\\set ON_ERROR_STOP on\nINSERT INTO a VALUES (1);\nDELETE FROM b;\nE", DEADLOCK),
    ("curl $URL | psql -c '\\copy t from stdin'", BUSY),
    ("git send-email a.patch; npm publish", RESET),
    ('args=(-fsS\n  -d "a b"\n); curl "${args[@]}" $URL', TIMED_OUT),
    ('declare -a args=(-fsS); args+=(-X POST); curl "${args[@]}" $URL', TIMED_OUT),
    ('api() { curl -fsS "$@"; }; api -d a $URL', TIMED_OUT),
    ('function api {\n local u=$1; shift\n curl "$@" "$u" # it\'s }\n}\napi $URL -d a', TIMED_OUT),
    ('run() { echo "+ $*"; "$@"; }; run curl -d a $URL', TIMED_OUT),
    ("sql() { mysql -e \"$1\"; }; sql 'DELETE FROM t'", LOST),
    ("pay() { curl -d a $1; }; export -f pay; parallel pay ::: $A $B", BUSY),
    ('curl() { command curl -f "$@"; }; curl -d a $URL', TIMED_OUT),
    ("ssh app <<E\ncurl -d a $URL\nE", TIMED_OUT),
    ("${CURL:-curl} -d a $URL", TIMED_OUT),
    ('read k < /proc/sys/kernel/random/uuid; curl -da -H "Idempotency-Key: $k" $URL', TIMED_OUT),
    ('printf -v k %s $RANDOM; curl -d a -H "Idempotency-Key: $k" $URL', TIMED_OUT),
    ('curl -d a -H "Idempotency-Key: ${KEY:-}" $URL', TIMED_OUT),
    ("curl -K - <<E\nurl = $URL\ndata = a\nE", TIMED_OUT),
    ("wget -nv -O- --post-data=a $URL/pay", wget_busy("/receipt")),
]

LEFT_ALONE = [
    ("curl -fsSL -o a $URL", TIMED_OUT),
    ("curl -D - -o d $URL", TIMED_OUT),
    ("curl -X PUT --data-binary @a $URL", TIMED_OUT),
    ('curl -d a -H "Idempotency-Key: $ORDER" $URL', TIMED_OUT),
    ('curl -H "$AUTH" -m $LIMIT -d "$(date)" "$URL" > reply && echo sent', BUSY),
    ("curl -d a $URL", {"exit_code": 22, "stderr": "curl: (22) ... returned error: 404"}),
    ("curl -sd a $URL", {"exit_code": 7}),
    ("curl -Ld a $URL", {"exit_code": 28, "stderr": "curl: (28) Resolving timed out after 5 ms"}),
    ("curl -d a $URL", {"kind": "spawn"}),
    ("echo 'curl -d a $URL' > later.sh; npm ci # mail -s x", RESET),
    ("npm ci && pytest && curl -fsS -d ok $HOOK", SILENT),
    ("npm ci && curl -fsS -d ok $HOOK && touch done", RESET),
    ("./align; echo done | mail -s done me", {"kind": "memory", "exit_code": 137}),
    ("curl -o a $URL && psql -f load.sql && psql -c 'SELECT 1'", TIMED_OUT),
    ("mulligan exec --idempotent -- curl -d a $URL; npm ci", RESET),
    ("http example.org/items page==2 Accept:text/csv", RESET),
    ("gh api -X GET search/issues -f q=x", RESET),
    ("mysql -e \"SELECT 'a; DELETE FROM t' -- ; DROP TABLE t\"", LOST),
    ("q='select 1'; echo $q | mysql", LOST),
    ("mysql -e 'CREATE TABLE IF NOT EXISTS t (n int)'", LOST),
    ("mysql shop < load.sql", NO_MYSQL),
    ("mysql -e 'START TRANSACTION; UPDATE a SET n = n + 1; DELETE FROM b; COMMIT'", DEADLOCK),
    ("psql -1 -f load.sql", DEADLOCK),
    ('psql -c "\\copy (select * from t) to out.csv"', DEADLOCK),
    ("docker pull mysql; ssh mail uptime; conda install wget curl; git push", RESET),
    ("command -v psql mail; npm ci", RESET),
    ('h=(-H "Idempotency-Key: $ORDER"); curl "${h[@]}" -d a $URL', TIMED_OUT),
    ('while read id; do curl -d a -H "Idempotency-Key: $id" $URL; done < ids', TIMED_OUT),
    ("pay() { curl -d a $1; }; pay $URL", BUSY),
    ("pay() { curl -d a $1; }; npm ci", RESET),
    ('api() { curl -X "$1" "$URL/$2"; }; api GET items', TIMED_OUT),
    ("f() { f; g; g; }; g() { f; f; }; f; a=(1 2)" + '; a+=("${a[@]}")' * 50, RESET),
    ("wget -nv -O- --post-data=a $URL/pay", wget_busy("/pay")),
    ("pg_dump shop | gzip > dump.gz; aws s3 cp dump.gz s3://b/", RESET),
]


@pytest.mark.parametrize(
    "command, failure, action",
    [(*case, "fail") for case in STOPPED] + [(*case, "default") for case in LEFT_ALONE],
)
def test_a_command(box, command, failure, action):
    box.chain(policy("effects", "effects"))
    verdict, allowed = box.decide(
        {"command": command, **failure}, {"command": command, **failure, "idempotent": True}
    )
    assert (verdict["action"], allowed["action"]) == (action, "default"), verdict["reason"]
    assert verdict["trail"][0]["outcome"] == action
