"""Cases for package managers, each pointed at a loopback repository."""
from case import DOWN, NO_DNS, TLS, WEB, fail, retry

PIP = "pip download --no-cache-dir --retries 1 --timeout 1 --trusted-host api.example.invalid -i"
NPM = "npm install --fetch-retries 0 --no-audit --registry"
GEM = "gem install --install-dir gems --clear-sources --source"
GO = "go mod download example.invalid/lib@v1.0.0"
CARGO = "CARGO_NET_RETRY=1 cargo fetch"
MVN = "mvn -U -s s.xml -gs s.xml invalid.example:report-plugin:1.0:run"
APT = "APT_CONFIG=apt.conf apt-get"


def cargo(url):
    return {"src/main.rs": "fn main() {}",
            ".cargo/config.toml": f'[registries.corp]\nindex = "sparse+{url}/"',
            "Cargo.toml": '[package]\nname = "job"\nversion = "0.1.0"\nedition = "2021"\n'
                          '[dependencies]\nbackoff = { version = "1", registry = "corp" }'}


def maven(url):
    return {"s.xml": "<settings><localRepository>m2</localRepository><mirrors><mirror><id>corp</id>"
                     f"<mirrorOf>*</mirrorOf><url>{url}</url></mirror></mirrors></settings>"}


def apt(url):
    return {"apt.conf": 'Dir "/home/user/job"; Acquire::Retries "0"; APT::Sandbox::User "root";',
            "etc/apt/sources.list": f"deb {url}/debian stable main", "var/lib/dpkg/status": "",
            **{f"{folder}/.keep": "" for folder in (
                "etc/apt/apt.conf.d", "etc/apt/preferences.d", "etc/apt/sources.list.d",
                "var/lib/apt/lists/partial", "var/cache/apt/archives/partial")}}


CASES = [
    retry("pip", "refused", f"{PIP} {DOWN}/simple acme-lib"),
    retry("pip", "read time-out", f"{PIP} {WEB}/simple acme-lib", "hang"),
    retry("pip", "503 for a wheel", f"{PIP} {WEB} {WEB}/acme-1.0-py3-none-any.whl", "503"),
    fail("pip", "missing package with misleading name", f"{PIP} {WEB}/simple acme-timeout"),
    fail("pip", "self-signed certificate", f"pip download --retries 1 -i {TLS}/simple acme-lib"),
    retry("npm", "reset", f"{NPM} {WEB} acme-lib", "reset"),
    retry("npm", "dns outage", f"{NPM} {NO_DNS} acme-lib"),
    retry("npm", "429 in colour", f"{NPM} {WEB} --color always acme-lib", "429+5"),
    fail("npm", "missing package with misleading name", f"{NPM} {WEB} acme-econnreset"),
    fail("npm", "missing script", "npm run build", files={"package.json": "{}"}),
    retry("gem", "503", f"{GEM} {WEB} acme-lib", "503"),
    fail("gem", "missing gemspec", "gem build acme.gemspec"),
    retry("go", "proxy 502", f"GOPROXY={WEB} {GO}", "502"),
    retry("go", "proxy dns outage", f"GOPROXY={NO_DNS} {GO}"),
    fail("go", "proxy 410", f"GOPROXY={WEB} {GO}", "410"),
    retry("cargo", "503", CARGO, "503", cargo(WEB)),
    retry("cargo", "dns outage", CARGO, files=cargo(NO_DNS)),
    fail("cargo", "503 then 403", CARGO, "503 403", cargo(WEB)),
    retry("mvn", "502 in colour", MVN, "502", maven(WEB)),
    retry("mvn", "refused", f"{MVN} -B", files=maven(DOWN)),
    fail("mvn", "missing artifact", f"{MVN} -B", "404", maven(WEB)),
    fail("mvn", "self-signed certificate", f"{MVN} -B", files=maven(TLS)),
    retry("apt-get", "503", f"{APT} update --error-on=any", "503", apt(WEB)),
    retry("apt-get", "lock held", f"{APT} update", "hang", apt(WEB), rival=f"{APT} update"),
    fail("apt-get", "missing package", f"{APT} install libdeadlock-dev", files=apt(WEB)),
]
