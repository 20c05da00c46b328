"""A real one-node Slurm on loopback, with four GPUs that are device files only."""

import contextlib
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

PROGRAMS = ("mungekey", "munged", "slurmctld", "slurmd", "sbatch")
HOST = socket.gethostname().partition(".")[0]

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1,sched_min_interval=0,batch_sched_delay=0
SlurmdParameters=config_overrides
MessageTimeout=60
KillWait=120
UnkillableStepTimeout=300
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=64 RealMemory=1000000 Gres=gpu:h200:2,gpu:a100:2
PartitionName=main Nodes=ALL Default=YES
PartitionName=graceful Nodes=ALL GraceTime=600
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
"""
GRES = """
Name=gpu Type=h200 File=/dev/null,/dev/zero
Name=gpu Type=a100 File=/dev/full,/dev/random
"""


def why_not():
    """Why the cluster cannot start on this machine, or None."""
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        return (
            f"no {', '.join(missing)}: "
            "apt-get install slurmctld slurmd slurm-client munge"
        )
    if os.geteuid():
        return "Slurm's daemons need root"
    with contextlib.suppress(OSError):
        if ipaddress.ip_address(socket.gethostbyname(HOST)).is_loopback:
            return None
    return f"Slurm listens at the address of {HOST}, which is not loopback"


def wait_for(condition, seconds=600, pause=0.2):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return value


class Cluster:
    def __init__(self, config):
        self.env = {"SLURM_CONF": str(config)}

    def __call__(self, *command, env=(), **options):
        done = subprocess.run(
            [*map(str, command)],
            env={**os.environ, **self.env, **dict(env)},
            capture_output=True,
            text=True,
            **options,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def field(self, job, name):
        return self(
            "squeue", "-h", "--states=all", f"--job={job}", f"--Format={name}:200"
        )

    def hurry(self, job):
        """Once a job is requeued, spares it the two minutes that Slurm makes it wait."""
        wait_for(lambda: self.field(job, "State") == "PENDING")
        # The node refuses a job that starts in the second in which it was stopped.
        self("scontrol", "update", f"JobId={job}", "StartTime=now+2")

    def drain(self):
        wait_for(lambda: not self("squeue", "--noheader"))

    def clear(self):
        self("scancel", "--user=root")
        self.drain()


def near_its_time_limit(slurm, job):
    slurm("scontrol", "update", f"JobId={job}", "TimeLimit=3")


def pre_empted(slurm, job):
    slurm("sbatch", "-p", "urgent", "--exclusive", "-o", "/dev/null", "--wrap=true")


# Each with the partition of the job that it interrupts.
INTERRUPTIONS = [
    (near_its_time_limit, "main"),
    (pre_empted, "main"),
    (pre_empted, "graceful"),
]


@contextlib.contextmanager
def start():
    with contextlib.ExitStack() as stack:
        # Not pytest's folder, whose path is too long for a socket.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        home.chmod(0o755)
        for name in ("state", "spool"):
            (home / name).mkdir()
        config = CONFIG.format(host=HOST, home=home, ports=_free_ports(2))
        (home / "slurm.conf").write_text(config)
        (home / "gres.conf").write_text(GRES)
        cluster = Cluster(home / "slurm.conf")

        def daemon(*command):
            process = subprocess.Popen(command, env={**os.environ, **cluster.env})
            stack.enter_context(process)
            stack.callback(process.terminate)

        cluster("mungekey", "--create", f"--keyfile={home}/key")
        daemon(
            "munged",
            "--foreground",
            "--force",
            f"--key-file={home}/key",
            f"--socket={home}/munge.socket",
            f"--pid-file={home}/munge.pid",
            f"--seed-file={home}/munge.seed",
        )
        wait_for((home / "munge.pid").exists, 120)
        daemon("slurmctld", "-D")
        daemon("slurmd", "-D")
        wait_for(
            lambda: cluster("sinfo", "-h", "-p", "main", "-o", "%t") == "idle", 120
        )
        yield cluster


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]
