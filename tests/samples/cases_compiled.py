"""Cases for Go, Java, Rust, C and C++ programs and their compilers."""
from case import DOWN, HOST, NO_DNS, TLS, WEB, fail, memory, retry, unknown

LIMIT = "ulimit -v 1500000; "


def go(verdict, cause, imports, body, serve="404", before=""):
    head = "".join(f'import "{name}"\n' for name in imports.split())
    files = {"job.go": f"package main\n{head}func main() {{\n{body}\n}}\n"}
    return verdict("go", cause, before + "./job", serve, files, "go build job.go")


def go_get(verdict, cause, url, serve="404"):
    return go(verdict, cause, "io log net/http time", f"""
r, err := (&http.Client{{Timeout: time.Second}}).Get("{url}/v1/items")
if err == nil {{ _, err = io.ReadAll(r.Body) }}
if err != nil {{ log.Fatalf("sync items: %v", err) }}
log.Fatalf("sync items: unexpected status %s", r.Status)""", serve)


def java(verdict, cause, body, serve="404", flags=""):
    source = ("import java.net.*; import java.net.http.*; import java.nio.file.*;\n"
              f"class Job {{ public static void main(String[] a) throws Exception {{\n{body}\n}}}}")
    return verdict("java", cause, f"java {flags}Job", serve, {"Job.java": source}, "javac Job.java",
                   needs="javac")


def read(url):
    return f'new URL("{url}/a").openStream().readAllBytes();'


def send(url):
    return (f'HttpClient.newHttpClient().send(HttpRequest.newBuilder(URI.create("{url}/a"))'
            '.timeout(java.time.Duration.ofSeconds(1)).build(),'
            ' HttpResponse.BodyHandlers.ofString());')


def rust(verdict, cause, body, serve="404", before="", **more):
    source = ("use std::{fs, io::*, net::TcpStream, time::Duration};\n"
              f"fn main() -> Result<()> {{\n{body}\nOk(())\n}}\n")
    return verdict("rustc", cause, before + "./job", serve, {"job.rs": source}, "rustc job.rs",
                   **more)


REQUEST = f"""let mut s = TcpStream::connect("{HOST}:8080")?;
s.set_read_timeout(Some(Duration::from_millis(300)))?;
s.write_all(b"GET /a HTTP/1.0\\r\\n\\r\\n")?;
s.read_exact(&mut [0; 64])?;"""

CASES = [
    go_get(retry, "refused", DOWN),
    go_get(retry, "client time-out", WEB, "hang"),
    go_get(retry, "cut body", WEB, "cut"),
    go_get(retry, "closed early", WEB, "empty"),
    go_get(retry, "408", WEB, "408"),
    go_get(fail, "401", WEB, "401"),
    go_get(fail, "self-signed certificate", TLS),
    go(fail, "recovered refusal then nil map", "log net", f"""
if _, err := net.Dial("tcp", "{HOST}:8081"); err != nil {{ log.Print("metrics are off: ", err) }}
var seen map[int]int
seen[1]++"""),
    go(fail, "index out of range", "os", "println(os.Args[503])"),
    go(fail, "truncated json file", "encoding/json log strings",
       'log.Fatal("parse job.json: ", json.NewDecoder(strings.NewReader("{")).Decode(new(any)))'),
    go(memory, "slice allocation", "", "println(len(make([]byte, 1<<33)))", before=LIMIT),
    fail("go", "compile error", "go build job.go",
         files={"job.go": "package main\nfunc main() { println(ErrTimeout) }"}),
    unknown("go", "failed test", "go test job_test.go", files={"job_test.go": """package job
import "testing"
func TestTotal(t *testing.T) { t.Errorf("got %d, want %d", 502, 500) }"""}),
    java(retry, "http client refused", send(DOWN)),
    java(retry, "http client time-out", send(WEB), "hang"),
    java(retry, "dns outage", read(NO_DNS)),
    java(retry, "503", read(WEB), "503"),
    java(retry, "wrapped reset", "java.util.concurrent.ForkJoinPool.commonPool().submit(() -> {"
         f" return {read(WEB)} }}).get();", "reset"),
    java(fail, "404", read(WEB)),
    java(fail, "self-signed certificate", read(TLS)),
    java(fail, "missing class", 'Class.forName("invalid.example.SocketTimeoutHandler");'),
    java(fail, "recovered refusal then bad number", f"try {{ {read(DOWN)} }}"
         ' catch (ConnectException e) { e.printStackTrace(); }\nInteger.parseInt("503ms");'),
    java(memory, "heap limit", "var rows = new long[1 << 26];", flags="-Xmx16m "),
    java(memory, "direct buffer limit", "java.nio.ByteBuffer.allocateDirect(1 << 26);",
         flags="-XX:MaxDirectMemorySize=1m "),
    java(unknown, "bare assertion", "assert a.length > 0;", flags="-ea "),
    fail("javac", "compile error quoting misleading source", "javac Job.java",
         files={"Job.java": 'class Job { Error e = new OutOfMemoryError("Java heap space") }'}),
    rust(retry, "refused", f'TcpStream::connect("{HOST}:8081").expect("invalid upstream");'),
    rust(retry, "dns outage", 'TcpStream::connect("mirror.example.invalid:80")?;'),
    rust(retry, "reset", REQUEST, "reset"),
    rust(retry, "read time-out", REQUEST, "hang"),
    rust(fail, "missing file", 'fs::read("job.toml")?;'),
    rust(fail, "bad number", '"30s".parse::<u32>().expect("connection timeout");'),
    rust(memory, "vector allocation", "let _rows = vec![1u8; 1 << 33];", before=LIMIT),
    rust(unknown, "bare assertion", "assert_eq!(std::env::args().count(), 2);"),
    fail("rustc", "type error in colour", "rustc --color always job.rs",
         files={"job.rs": 'fn main() { let _: u16 = "503 Service Unavailable"; }'}),
    fail("gcc", "missing header", "gcc job.c", files={"job.c": "#include <deadlock.h>\n"}),
    fail("gcc", "undefined symbol", "gcc -c job.c && gcc job.o",
         files={"job.c": "int try_again(void);\nint main(void) { return try_again(); }"}),
    unknown("gcc", "segfault", "./a.out", setup="gcc job.c",
            files={"job.c": "int main(void) { return *(volatile int *)0; }"}),
    memory("g++", "bad_alloc", LIMIT + "./a.out", setup="g++ job.cc",
           files={"job.cc": "#include <vector>\nint main() { std::vector<char> v(1L << 33); }"}),
]
