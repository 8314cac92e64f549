"""Cases for Python, Node, Ruby, R, Perl and PHP scripts."""
from case import DOWN, HOST, NO_DNS, TLS, WEB, fail, memory, retry, unknown

LIMIT = "ulimit -v 900000; "


def language(program, name):
    """Return a row maker that runs its source from a file."""
    def row(verdict, cause, source, serve="404", before="", **more):
        return verdict(program, cause, f"{before}{program} {name}", serve, {name: source + "\n"},
                       **more)
    return row


node, ruby, r = language("node", "job.js"), language("ruby", "job.rb"), language("Rscript", "job.R")
perl, php = language("perl", "job.pl"), language("php", "job.php")


def python(verdict, cause, source, *rest, lib="", **more):
    needs = lib and f"/usr/lib/python3/dist-packages/{lib}"
    source = f"import {lib}\n{source}" if lib else source
    return language("python3", "job.py")(verdict, cause, source, *rest, needs=needs, **more)


CASES = [
    python(retry, "requests dns outage", f"requests.get('{NO_DNS}/a')", lib="requests"),
    python(retry, "requests closed early", f"requests.get('{WEB}/a', timeout=1).json()", "empty",
           lib="requests"),
    python(retry, "httpx read time-out", f"httpx.get('{WEB}/a', timeout=0.3)", "hang", lib="httpx"),
    python(fail, "httpx 401", f"httpx.get('{WEB}/a').raise_for_status()", "401", lib="httpx"),
    python(retry, "aiohttp disconnect in task group", f"""import asyncio
async def main():
    async with aiohttp.ClientSession() as web, asyncio.TaskGroup() as group:
        group.create_task(web._request('GET', '{WEB}/a'))
asyncio.run(main())""", "empty", lib="aiohttp"),
    python(retry, "cache miss then 504", f"""from urllib.request import urlopen
try:
    open('cache.json')
except FileNotFoundError:
    urlopen('{WEB}/a')""", "504"),
    python(retry, "child refused", f"""import subprocess
subprocess.run(['curl', '-fsS', '{DOWN}/a'], check=True)"""),
    python(fail, "recovered reset then key error", f"""import logging, urllib.request
for attempt in range(2):
    try:
        reply = urllib.request.urlopen('{WEB}/a')
    except OSError:
        logging.exception('fetch failed, retrying')
print(dict(reply.headers)['ETag'])""", "reset 200"),
    python(fail, "bug on misleading line", "\n" * 502 + "raise TimeoutError('timed out' + 30)"),
    python(fail, "missing module", "import connection_reset"),
    python(fail, "ragged csv", "pandas.read_csv('a.csv')", lib="pandas",
           setup="(seq 428; echo 1,2) > a.csv"),
    python(fail, "bad yaml", "yaml.safe_load('on_error: [try again later')", lib="yaml"),
    python(memory, "numpy allocation", "numpy.ones((40000, 40000))", before=LIMIT, lib="numpy"),
    python(memory, "bytearray", "bytearray(2 ** 32)", before=LIMIT),
    python(unknown, "bare assertion", "rows = []\nassert rows"),
    python(unknown, "killed", "import os\nprint('step 1', flush=True)\nos.kill(os.getpid(), 9)"),
    node(retry, "fetch refused", f"fetch('{DOWN}/a')"),
    node(retry, "fetch cut body", f"fetch('{WEB}/a').then(r => r.text())", "cut"),
    node(retry, "fetch time-out", f"fetch('{WEB}/a', {{signal: AbortSignal.timeout(300)}})",
         "hang"),
    node(retry, "socket hang up", f"require('http').get('{WEB}/a')", "empty"),
    node(retry, "child 503", f"require('child_process').execSync('curl -fsS {WEB}/a')", "503"),
    node(fail, "fetch self-signed certificate", f"fetch('{TLS}/a')"),
    node(fail, "missing module", "require('./retry-after')"),
    node(fail, "bug on misleading line", "let e;\nif (e.code === 'ECONNRESET') process.exit(2)"),
    node(fail, "recovered refusal then bad json", f"""fetch('{DOWN}/a')
  .catch(e => {{ console.warn('using the mirror:', e.cause.message); return fetch('{WEB}/a') }})
  .then(r => r.json())""", "200"),
    node(fail, "endless recursion", "const walk = n => walk(n + 1) + 1;\nwalk(0)"),
    node(memory, "heap limit", "const a = [];\nfor (;;) a.push({n: a.length})",
         before="NODE_OPTIONS=--max-old-space-size=24 "),
    node(unknown, "bare assertion", "require('assert').ok(process.argv.length > 5)"),
    ruby(retry, "dns outage", f"require 'net/http'\nNet::HTTP.get(URI('{NO_DNS}/a'))"),
    ruby(retry, "read time-out", f"require 'open-uri'\nURI.open('{WEB}/a', read_timeout: 0.3)",
         "hang"),
    ruby(retry, "429", f"require 'net/http'\nNet::HTTP.get_response(URI('{WEB}/a')).value", "429"),
    ruby(retry, "closed early", f"require 'net/http'\nNet::HTTP.get(URI('{WEB}/a'))", "empty"),
    ruby(retry, "wrapped refusal", f"""require 'socket'
begin
  TCPSocket.new('{HOST}', 8081)
rescue SystemCallError
  raise 'could not load the settings'
end"""),
    ruby(fail, "403", f"require 'open-uri'\nURI.open('{WEB}/a')", "403"),
    ruby(fail, "self-signed certificate", f"require 'open-uri'\nURI.open('{TLS}/a')"),
    ruby(fail, "missing library", "require 'rack/timeout'"),
    ruby(fail, "nil on misleading line", "\n" * 502 + "nil.read_timeout"),
    ruby(fail, "bad json", "require 'json'\nJSON.parse('{\"rows\": 500,')"),
    ruby(memory, "string allocation", "'x' * 2 ** 32", before=LIMIT),
    ruby(unknown, "silent exit", "puts 'checking 12 files'\nexit 3"),
    r(retry, "download 503", f"download.file('{WEB}/a.csv', 'a.csv')", "503"),
    r(retry, "download cut", f"download.file('{WEB}/a.csv', 'a.csv')", "cut"),
    r(retry, "read dns outage", f"read.csv('{NO_DNS}/a.csv')"),
    r(retry, "read time-out", f"options(timeout = 1)\nreadLines('{WEB}/a')", "hang"),
    r(retry, "repository down", f"install.packages('acme', repos = '{DOWN}')\nlibrary(acme)"),
    r(fail, "download 404", f"download.file('{WEB}/a.csv', 'a.csv')"),
    r(fail, "missing file", "read.csv('counts.csv')"),
    r(fail, "missing package", "library(acme)"),
    r(fail, "recovered 503 then bad index",
      f"for (i in 1:2) try(x <- readLines('{WEB}/a'))\nx[[5]]", "503 200"),
    r(fail, "syntax error", "timeout <- c(503, 504))"),
    r(memory, "vector allocation", "numeric(2e9)", before=LIMIT),
    r(memory, "vector heap limit", "numeric(1e8)", before="R_MAX_VSIZE=100M "),
    r(unknown, "bare assertion", "ok <- FALSE\nstopifnot(ok)"),
    perl(retry, "time-out", f"""use HTTP::Tiny;
my $r = HTTP::Tiny->new(timeout => 1)->get('{WEB}/a');
die "$r->{{status}} $r->{{reason}}: $r->{{content}}" unless $r->{{success}};""", "hang"),
    perl(fail, "missing module", "use Acme::Throttle;"),
    perl(memory, "string allocation", "my $n = 2 ** 32; my $s = 'x' x $n;", before=LIMIT),
    php(retry, "503", f"<?php file_get_contents('{WEB}/a') or exit(1);", "503"),
    php(fail, "undefined function", "<?php retry_later(429);"),
    php(memory, "memory limit", "<?php ini_set('memory_limit', '8M'); str_repeat('x', 1 << 26);"),
]
