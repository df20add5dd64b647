"""Hosts of our own, with their own names, mounts and network, which vanish with the test."""

import contextlib
import os
import subprocess

from harness import Sandbox


class Host(Sandbox):
    """A sandbox whose commands run in the namespaces of a process that only waits."""

    def __init__(self, box, holder):
        super().__init__(box.folder)
        self.env = dict(box.env)
        self.pid = holder.pid
        user = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        self.enter = ["nsenter", f"--target={self.pid}", *user, "--mount", "--net", "--uts", "--wd"]

    def start(self, *command, **options):
        return super().start(*self.enter, *command, **options)

    def shell(self, script):
        return self.run("sh", "-ec", script).stdout


@contextlib.contextmanager
def new_host(box, name):
    """Starts from `box`, which may itself be a host."""
    user = [] if os.geteuid() == 0 or isinstance(box, Host) else ["--map-root-user"]
    script = f"hostname {name}; ip link set lo up; echo ready; exec cat"
    box.env["PATH"] += ":/usr/sbin:/sbin"
    command = ["unshare", *user, "--mount", "--net", "--uts", "sh", "-ec", script]
    with box.start(*command, stderr=subprocess.STDOUT) as holder:
        assert holder.stdout.readline() == "ready\n"
        yield Host(box, holder)


@contextlib.contextmanager
def two_hosts(box):
    """alpha and beta share the sandbox's folder and a link. Each has a `local` disk for rings."""
    (box.folder / "local").mkdir()
    (box.folder / "hosts").write_text("127.0.0.1 localhost\n10.0.0.1 alpha\n10.0.0.2 beta\n")
    box.env["VRAMTRACE_RING_DIR"] = str(box.folder / "local")
    with new_host(box, "alpha") as alpha, new_host(alpha, "beta") as beta:
        alpha.shell(f"ip link add eth0 type veth peer name eth0 netns {beta.pid}")
        for number, host in enumerate((alpha, beta), 1):
            host.shell(
                f"ip address add 10.0.0.{number}/24 dev eth0; ip link set eth0 up;"
                "mount -t tmpfs none local; mount --bind hosts /etc/hosts"
            )
        yield alpha, beta
