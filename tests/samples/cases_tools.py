"""Cases for build tools, archivers, bioinformatics tools and the shell."""
from case import DOWN, WEB, fail, memory, retry, unknown

CUT = "seq 99999 | {} | head -c 2000 > {}"

CASES = [
    retry("make", "child 503", "make", "503", {"Makefile": f"a.csv:\n\twget -nv {WEB}/$@"}),
    fail("make", "recovered refusal then missing rule", "make",
         files={"Makefile": f"all: ping a.csv\nping:\n\t-curl -fsS {DOWN}/ping"}),
    memory("make", "child out of memory", "make",
           files={"Makefile": "all:\n\tulimit -v 90000; python3 -c 'list(range(10 ** 9))'"}),
    unknown("make", "silent child", "make", files={"Makefile": "check:\n\t@false"}),
    retry("ninja", "child reset on stdout", "ninja", "reset",
          {"build.ninja": f"rule get\n  command = curl -fsSO {WEB}/$out\nbuild a.csv: get\n"}),
    retry("rake", "child 500", "rake", "500",
          {"Rakefile": f"task(:default) {{ sh 'git clone {WEB}/app.git' }}"}),
    retry("cmake", "download refused", "cmake -P get.cmake",
          files={"get.cmake": f"file(DOWNLOAD {DOWN}/a.tgz a.tgz EXPECTED_MD5 {'0' * 32})"}),
    fail("cmake", "missing package", "cmake .", files={
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(job NONE)\n"
                          "find_package(Acme REQUIRED)"}),
    retry("bcftools", "remote 503", f"bcftools view {WEB}/a.vcf.gz", "503"),
    retry("bcftools", "remote refused", f"bcftools view {DOWN}/a.vcf.gz"),
    fail("bcftools", "not a vcf", "bcftools view a.vcf", files={"a.vcf": "id,value\n"}),
    fail("tar", "truncated archive", "tar xf a.tgz", setup="seq 99999 > a; tar cz a |"
         " head -c 2000 > a.tgz"),
    unknown("tar", "full disk", "tar cf /dev/full a", files={"a": "1"}),
    fail("gzip", "truncated file", "gzip -d a.gz", setup=CUT.format("gzip", "a.gz")),
    fail("zstd", "truncated file", "zstd -d a.zst", setup=CUT.format("zstd", "a.zst")),
    fail("unzip", "not an archive", "unzip a.zip", files={"a.zip": "id,value\n"}),
    memory("xz", "address space limit", "ulimit -v 90000; xz -9 a", files={"a": "1"}),
    memory("gawk", "string doubling", "ulimit -v 90000; gawk 'BEGIN { for (s = 1;;) s = s s }'"),
    memory("sort", "endless line", "ulimit -v 90000; sort /dev/zero"),
    fail("jq", "bad json", "jq . a.json", setup="(seq 502; echo '{a}') > a.json"),
    retry("flock", "lock held", "flock --verbose -w 0.2 job.lock true",
          rival="flock job.lock sleep 9"),
    fail("bash", "missing command", "bash job.sh", files={"job.sh": "wait-for-connection db\n"}),
    fail("bash", "not executable", "./job.sh", files={"job.sh": "true\n"}),
    fail("bash", "unset variable", "bash -u job.sh", files={"job.sh": "sleep $RETRY_AFTER\n"}),
    unknown("bash", "recovered 503 then silent exit", "bash -e job.sh", "503 200",
            {"job.sh": f"curl -fsS --retry 1 -O {WEB}/a\necho downloaded\ngrep -q id a\n"}),
    unknown("cp", "full disk", "cp a /dev/full", files={"a": "1"}),
    unknown("grep", "no match", "grep -q id a", files={"a": "1"}),
    unknown("diff", "misleading differences", "diff a b",
            files={"a": "ok\n", "b": "connection refused\n"}),
    unknown("timeout", "silent deadline", "timeout 0.2 sleep 5"),
]
