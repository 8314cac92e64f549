"""Cases for database clients and drivers, against real servers."""
from case import fail, memory, retry

PG, MY, REDIS = {"db": "postgres"}, {"db": "mariadbd"}, {"db": "redis-server"}
MARIADB = "mariadb -h 127.0.0.1 app -e"
JDBC = "/usr/share/java/postgresql.jar"
PYTHON = "/usr/lib/python3/dist-packages/"
ONE, TWO = (f"update jobs set n = 1 where id = {row}" for row in (1, 2))
CROSS = f"begin; {TWO}; select pg_sleep(1); {ONE}"
PG_RIVAL = f"psql -c \"set deadlock_timeout = '9s'; begin; {ONE}; select pg_sleep(1.8); {TWO}\""
PG_HOLD = "(echo 'begin; lock jobs;'; sleep 20) | psql"
MY_HOLD = f"(echo 'begin; {ONE};'; sleep 20) | mariadb -n -h 127.0.0.1 app"
SQLITE_HOLD = "(echo 'begin exclusive;'; sleep 20) | sqlite3 app.db"


def jdbc(sql):
    return {"needs": JDBC, **PG, "files": {"Load.java": f"""import java.sql.*;
class Load {{ public static void main(String[] args) throws Exception {{
  try (var db = DriverManager.getConnection("jdbc:postgresql://127.0.0.1/postgres?user=app")) {{
    db.createStatement().execute("{sql}");
  }} catch (SQLException e) {{ throw new IllegalStateException("batch 404 failed", e); }}
}} }}"""}}


def alchemy(url, sql):
    return {"needs": PYTHON + "sqlalchemy", "files": {"load.py": f"""import sqlalchemy as sa
with sa.create_engine("{url}").begin() as db:
    db.execute(sa.text("{sql}"))"""}}


CASES = [
    retry("psql", "refused", "psql -p 8081 -c 'select 1'"),
    retry("psql", "deadlock", f"psql -c '{CROSS}'", rival=PG_RIVAL, **PG),
    retry("psql", "lock time-out", f"psql -c 'set lock_timeout = 200; {ONE}'", rival=PG_HOLD, **PG),
    retry("psql", "serialization failure",
          f"psql -c 'begin isolation level serializable; select pg_sleep(1.5); {ONE}'",
          rival=f"sleep 1.7; psql -c '{ONE}'", **PG),
    retry("psql", "connection limit", "psql -U web -c 'select 1'", rival="sleep 9 | psql -U web",
          setup="psql -c 'create user web connection limit 1'", **PG),
    retry("psql", "backend terminated", "psql -c 'select pg_sleep(pg_backend_pid())'",
          rival="sleep 1.7; psql -c \"select pg_terminate_backend(pid) from pg_stat_activity"
                " where wait_event = 'PgSleep'\"", **PG),
    fail("psql", "duplicate key", "psql -c 'insert into jobs values (1, 503)'", **PG),
    fail("psql", "syntax error quoting misleading text",
         "psql -c \"select 'deadlock detected' form jobs\"", **PG),
    fail("psql", "missing role", "psql -U nobody -c 'select 1'", **PG),
    retry("pg_dump", "table locked", "pg_dump --lock-wait-timeout 200", rival=PG_HOLD, **PG),
    fail("pg_dump", "missing database", "pg_dump sales", **PG),
    retry("java", "jdbc lock time-out", f"java -cp {JDBC} Load.java", rival=PG_HOLD,
          **jdbc(f"set lock_timeout = 200; {ONE}")),
    fail("java", "jdbc missing column", f"java -cp {JDBC} Load.java",
         **jdbc("select lock_timeout from jobs")),
    retry("ruby", "pg deadlock", f"ruby -rpg -e 'PG.connect.exec(\"{CROSS}\")'", rival=PG_RIVAL,
          needs="/usr/share/doc/ruby-pg", **PG),
    retry("mariadb", "server down", "mariadb -h 127.0.0.1 -P 8081 -e 'select 1'"),
    retry("mariadb", "handshake dropped", "mariadb -h 127.0.0.1 -P 2222 -e 'select 1'"),
    retry("mariadb", "lock wait", f"{MARIADB} 'set innodb_lock_wait_timeout = 1; {ONE}'",
          rival=MY_HOLD, **MY),
    fail("mariadb", "wrong password", f"{MARIADB} 'select 1' -u app -ptest", **MY),
    fail("mariadb", "missing table", f"{MARIADB} 'select * from deadlocks'", **MY),
    retry("python3", "sqlalchemy row locked", "python3 load.py", rival=MY_HOLD, **MY,
          **alchemy("mysql+pymysql://root@127.0.0.1/app", "select * from jobs for update nowait")),
    fail("python3", "sqlalchemy null key", "python3 load.py", **PG,
         **alchemy("postgresql://", "insert into jobs values (null, 429)")),
    fail("redis-cli", "wrong type", "redis-cli -e lpush k 1", setup="redis-cli set k v", **REDIS),
    retry("redis-cli", "busy with a script", "redis-cli -e -p 6380 get k", needs="redis-server",
          rival="redis-server --bind 127.0.0.1 --port 6380 --busy-reply-threshold 50 &"
                " sleep 0.4; redis-cli -p 6380 eval 'while true do end' 0"),
    retry("python3", "redis full", "python3 -c 'import redis; redis.Redis(port=6381).get(\"k\")'",
          rival="redis-server --bind 127.0.0.1 --port 6381 --maxclients 1 &"
                " sleep 0.4; redis-cli -p 6381 blpop q 0", needs=f"redis-server {PYTHON}redis"),
    retry("sqlite3", "locked", "sqlite3 app.db 'create table t(x)'", rival=SQLITE_HOLD),
    fail("sqlite3", "not a database", "sqlite3 a.db 'select * from t'",
         files={"a.db": "id\n" * 99}),
    memory("sqlite3", "heap limit",
           "sqlite3 :memory: 'pragma hard_heap_limit = 1000000; select randomblob(9000000)'"),
]
