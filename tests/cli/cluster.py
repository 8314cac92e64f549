"""A private Slurm cluster of two nodes. It authenticates nobody, so it has a network of its own."""
import getpass
import os
import signal
import subprocess

from sandbox import Box, is_alive, wait_for

IS_ROOT = os.geteuid() == 0
UNSHARE = ["unshare", "-n"] if IS_ROOT else ["unshare", "-cn", "--keep-caps"]
NODES = "n1", "n2"


def settings(folder):
    user = getpass.getuser()
    return {
        "ClusterName": "test",
        "SlurmctldHost": "localhost(127.0.0.1)",
        "SlurmctldPort": 16817,
        "SlurmUser": user,
        "SlurmdUser": user,
        "AuthType": "auth/none",
        "CredType": "cred/none",
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "MessageTimeout": 2,
        "StateSaveLocation": folder,
        "SlurmdSpoolDir": f"{folder}/%n",
        "SlurmctldLogFile": f"{folder}/controller.log",
        "SlurmdLogFile": f"{folder}/%n.log",
        "SlurmctldPidFile": f"{folder}/controller.pid",
        "SlurmdPidFile": f"{folder}/%n.pid",
        "ProctrackType": "proctrack/linuxproc",
        "KillWait": 2,
        "ReturnToService": 2,
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_Core_Memory",
        "DefMemPerCPU": 100,
        "SchedulerParameters": "batch_sched_delay=0,sched_min_interval=0",
        "SlurmdParameters": "config_overrides",
        "JobAcctGatherType": "jobacct_gather/linux",
        "JobAcctGatherFrequency": "task=1",
        "JobAcctGatherParams": "OverMemoryKill",
        "NodeName": "n[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[16818-16819] CPUs=8 "
        "RealMemory=4000",
        "PartitionName": "main Nodes=ALL Default=YES MaxTime=60",
    }


def is_possible():
    return subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0


class Cluster:
    def __init__(self, folder):
        self.box, self.daemons = Box(folder), {}
        self.box.write(
            "slurm.conf", "".join(f"{key}={value}\n" for key, value in settings(folder).items())
        )
        # getaddrinfo needs a second address. The namespace lasts as long as cat's stdin.
        self.holder = subprocess.Popen(
            [
                *UNSHARE,
                "sh",
                "-c",
                "ip link set lo up && ip addr add 127.0.0.2/8 dev lo && echo up && exec cat",
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self.box.env,
        )
        assert self.holder.stdout.readline() == b"up\n"
        self.admit(self.box)

    def admit(self, box):
        box.prefix = ["nsenter", "-t", str(self.holder.pid), "-n"] + (
            [] if IS_ROOT else ["-U", "--preserve-credentials"]
        )
        box.env["SLURM_CONF"] = str(self.box / "slurm.conf")

    def __call__(self, *argv, status=0):
        return self.box.command(argv, status=status).stdout

    def start(self, name):
        argv = ["slurmctld", "-D"] if name == "controller" else ["slurmd", "-D", "-N", name]
        (self.box / name).mkdir(exist_ok=True)
        self.daemons[name] = subprocess.Popen(
            self.box.prefix + argv,
            env=self.box.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def stop(self, name, number=signal.SIGTERM):
        daemon = self.daemons.pop(name)
        daemon.send_signal(number)
        daemon.wait()

    def jobs(self, *flags):
        return self("squeue", "-h", "-o", "%i %T", *flags).splitlines()

    def settle(self):
        """Every daemon runs, no job does, and both nodes are idle."""
        for name in {"controller", *NODES} - set(self.daemons):
            self.start(name)

        def is_idle():
            self("scancel", "--me", status=None)
            self("scontrol", "update", "nodename=n[1-2]", "state=resume", status=None)
            return self("sinfo", "-hN", "-o", "%T", status=None).split() == ["idle", "idle"]

        wait_for(is_idle)

    def close(self):
        try:
            self.settle()
        finally:
            for name in list(self.daemons):
                self.stop(name, signal.SIGKILL)
            self.holder.communicate()
            wait_for(lambda: not is_alive(self.holder.pid))
