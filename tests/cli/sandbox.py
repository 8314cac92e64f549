"""A folder of its own in which a test runs the real program."""
import json
import os
import signal
import subprocess
import textwrap
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MULLIGAN_BUILD", SOURCE / "build"))
FIXTURES = BUILD / "tests/plugins"
PATIENCE = 120

os.umask(0o022)


def wait_for(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)
    return result


def is_alive(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True)
    return [int(word) for word in found.stdout.split()]


def policy(name, plugin, **options):
    """A [policy] section. The plugin is a fixture's name or a shipped one's."""
    fixture = FIXTURES / f"{plugin}.so"
    lines = [f"[policy {name}]", f"plugin = {fixture if fixture.exists() else plugin}"]
    return "\n".join(
        lines + [f"{key.replace('__', '.')} = {value}" for key, value in options.items()]
    )


class Box:
    def __init__(self, path):
        self.path = path
        self.started = []
        self.prefix = []
        self.program = str(BUILD / "mulligan")
        self.env = {
            "PATH": f"{BUILD}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(path / "home"),
            "LANG": "C.UTF-8",
            "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1:exitcode=99",
            "ASAN_OPTIONS": "exitcode=99",
        }

    def __truediv__(self, name):
        return self.path / name

    def close(self):
        for process in self.started:
            for number in signal.SIGINT, signal.SIGKILL:
                process.send_signal(number)
                try:
                    process.wait(20)
                except subprocess.TimeoutExpired:
                    continue

    def write(self, name, text, mode=0o644):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        )
        path.chmod(mode)
        return path

    def read(self, name):
        return (self / name).read_text() if (self / name).exists() else ""

    def lines(self, name):
        return self.read(name).splitlines()

    def plan(self, text):
        self.write("plan.ini", text)

    def chain(self, *policies, name="chain.ini", **settings):
        names = ", ".join(text.split("]")[0].split()[1] for text in policies)
        head = ["[chain]", f"policies = {names}"] + [f"{k} = {v}" for k, v in settings.items()]
        self.write(name, "\n".join(head + list(policies)) + "\n")

    def command(self, argv, status=0, **options):
        options = {"text": True, "cwd": self.path, "env": self.env, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            self.prefix + [str(word) for word in argv],
            capture_output=True,
            timeout=5 * PATIENCE,
            **options,
        )
        assert status in (None, done.returncode), f"{done.returncode}\n{done.stdout}\n{done.stderr}"
        assert done.returncode != 99, done.stderr
        return done

    def __call__(self, *arguments, **options):
        return self.command([self.program, *arguments], **options)

    def shell(self, script, **options):
        return self.command(["bash", "-c", textwrap.dedent(script)], **options)

    def start(self, *arguments, before=(), **options):
        """In the background, with what it prints in the file host.log."""
        with open(self / "host.log", "ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
            self.started.append(
                subprocess.Popen(
                    [*self.prefix, *before, self.program, *arguments],
                    cwd=self.path,
                    env=self.env,
                    **options,
                )
            )
        return self.started[-1]

    def await_file(self, name):
        return wait_for(lambda: self.read(name).strip())

    def run(self, *arguments, status=0):
        """The result of `run --json`, with its modules by name."""
        result = json.loads(self("run", "--json", *arguments, status=status).stdout)
        return {**result, "modules": {module["module"]: module for module in result["modules"]}}

    def ran(self, *arguments, status=0):
        """The modules that a run started."""
        modules = self.run(*arguments, status=status)["modules"]
        return [name for name, module in modules.items() if module["attempt_count"]]

    def ledger(self, *arguments):
        return list(map(json.loads, self("ledger", "--json", *arguments).stdout.splitlines()))

    def decide(self, *failures, chain="chain.ini", flags=()):
        text = "".join(
            json.dumps({"exit_code": 1, **failure}) + "\n" for failure in failures or [{}]
        )
        done = self("decide", "--chain", chain, *flags, input=text)
        return list(map(json.loads, done.stdout.splitlines()))

    def verdict(self, chain="chain.ini", **failure):
        return self.decide(failure, chain=chain)[0]

    def refused(self, *arguments):
        """What a run says of bad input. No command may have started."""
        done = self("run", *arguments, status=2)
        assert not (self / ".mulligan").exists()
        return done.stderr
