"""Many hosts behind a bridge, and a Slurm cluster on them, all inside one sandbox."""

import contextlib
import json
import os
import shlex

from sandbox import sandbox
from support import run, started, wait_until


class Cluster:
    """The sandbox itself has the bridge, at `address(0)`. The hosts h1, h2.. hang on it."""

    def __init__(self, box):
        self.box = box
        self.enter = box.enter

    @staticmethod
    def address(number):
        return f"10.78.0.{number + 1}"

    @staticmethod
    def launcher(number):
        return ("nsenter", f"--net=/run/netns/h{number}")

    def flags(self, count, launchers=None):
        """--host for this one and `count` others. `launchers` replaces some, by number."""
        words = ["--host", f"local={self.address(0)}"]
        for at in range(1, count + 1):
            launcher = map(str, (launchers or {}).get(at, self.launcher(at)))
            words += ["--host", f"h{at}={self.address(at)}={shlex.join(launcher)}"]
        return words

    def received_bytes(self):
        """By host number. What a host receives, its port of the bridge has sent."""
        links = json.loads(self.box.run("ip", "-json", "-statistics", "link").stdout)
        return {int(link["ifname"][4:]): link["stats64"]["tx"]["bytes"]
                for link in links if link["ifname"].startswith("port")}

    def wirebenches(self, number=None):
        """The processes on one host, or on all."""
        found = []
        for process in self.box.processes():
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{process.pid}/exe").endswith("/wirebench") and (
                        number is None or os.path.samefile(
                            f"/proc/{process.pid}/ns/net", self.box.path(f"/run/netns/h{number}"))):
                    found.append(process)
        return found


@contextlib.contextmanager
def cluster(count, *shared):
    with sandbox(*shared) as box:
        box.mount_empty("/run")
        hosts = Cluster(box)
        script = ["ip link add lan type bridge mcast_snooping 0",
                  f"ip address add {hosts.address(0)}/24 dev lan", "ip link set lan up"]
        for at in range(1, count + 1):
            script += [f"ip netns add h{at}",
                       f"ip link add port{at} up master lan type veth peer wire netns h{at}",
                       f"printf '%s\\n' 'address add {hosts.address(at)}/24 dev wire' "
                       f"'link set wire up' 'link set lo up' | ip -n h{at} -batch -"]
        box.run("sh", "-ec", "\n".join(script))
        wait_until(lambda: box.run("bridge", "link").stdout.count("state forwarding") == count,
                   "the bridge")
        yield hosts


SLURM_CONF = """\
ClusterName=test
SlurmctldHost=login({login})
SlurmUser=root
AuthInfo=socket=/run/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
NodeName=node1 CPUs=2
NodeName=node2 NodeHostName=second NodeAddr={second} CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Slurm:
    """`login` runs a command on the host of slurmctld, which is no node."""

    def __init__(self, hosts, folder):
        self.hosts = hosts
        self.folder = folder
        self.login = self.on(0, "login")

    def on(self, number, name):
        inherited = [f"--unset={key}" for key in os.environ if key.startswith("SLURM")]
        return (*self.hosts.enter, *(self.hosts.launcher(number) if number else ()),
                "env", f"--chdir={self.folder}", *inherited, f"SLURM_CONF={self.folder}/slurm.conf",
                "unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name)

    def ask(self, *words):
        return run(*self.login, *words, expect=None).stdout


@contextlib.contextmanager
def slurm(folder):
    """node1 is known only by its name, and node2 has a host name and an address of its own."""
    with cluster(2, folder) as hosts, contextlib.ExitStack() as daemons:
        (folder / "slurm.conf").write_text(
            SLURM_CONF.format(folder=folder, login=hosts.address(0), second=hosts.address(2)))
        # slurmd wants to know the kind of cgroups, though it uses none and is shown none.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "hosts").write_text(
            f"127.0.0.1 localhost\n{hosts.address(0)} login\n{hosts.address(1)} node1\n"
            f"{hosts.address(2)} second\n")
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "munge.key").chmod(0o600)
        hosts.box.run("mount", "--bind", folder / "hosts", "/etc/hosts")
        hosts.box.mount_empty("/sys/fs/cgroup")
        own = Slurm(hosts, folder)

        def start(*words):
            log = daemons.enter_context(open(folder / "daemons.log", "a"))
            daemons.enter_context(started(*words, stdout=log, stderr=log))

        start(*own.login, "/usr/sbin/munged", "--foreground", "--force",
              "--socket=/run/munge.socket", f"--key-file={folder}/munge.key",
              f"--pid-file={folder}/munged.pid", f"--seed-file={folder}/munged.seed")
        wait_until(hosts.box.path("/run/munge.socket").exists, "munged")
        start(*own.login, "/usr/sbin/slurmctld", "-D")
        wait_until(lambda: ":6817" in hosts.box.run("ss", "-ltn").stdout, "slurmctld")
        start(*own.on(1, "node1"), "/usr/sbin/slurmd", "-D", "-N", "node1")
        start(*own.on(2, "second"), "/usr/sbin/slurmd", "-D", "-N", "node2")
        wait_until(lambda: own.ask("sinfo", "--noheader", "--format=%D %t") == "2 idle\n",
                   f"the nodes; see {folder}/daemons.log")
        yield own
