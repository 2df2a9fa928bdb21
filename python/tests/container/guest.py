"""An emulated Linux guest, the cgroups in it, and the workers in those. No cgroup is ever made on the host.

A worker is a program in C, Go or Python that reads steps from a pipe, one on each line:

    load MODEL [KEY=VALUE...]  Open a session with one thread, unless the key is threads. Other keys are config entries.
    run MODEL SIZE             Run it, and answer with the output. models.py says what the size means.
    close MODEL                Close it.
    fork NAME                  Start a child, which is a worker with the same sessions.
    exit                       End.

It answers each with `ok NUMBER` or `error TEXT`, and starts by answering with its process ID.
"""

import contextlib
import functools
import itertools
import queue
import re
import subprocess
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

MIB = 1 << 20
BUILD = Path(__file__).parents[3] / "build/container"
DEADLINE = 60  # A step that takes more seconds than this has hung.

STOCK = "worker-c"
C = "ortshim exec -- worker-c"
GO = "env ORTSHIM_LIBRARY=/opt/lib/libonnxruntime.so.1 worker-go"
PYTHON = "env PYTHONPATH=/opt/packages /opt/python/bin/python /opt/worker.py"

serial_numbers = itertools.count()


@functools.cache
def stock_output(model: str, size: str) -> float:
    """Return what a model gives on the host, without ortshim."""
    session = onnxruntime.InferenceSession(BUILD / f"root/models/{model}.onnx")
    return session.run(None, {"size": np.array([int(size)])})[0].item()


class Guest:
    """A running guest, with one version of cgroups. The file `init` is its side of the conversation."""

    def __init__(self, version: str) -> None:
        """Boot it. What it writes to its disk is thrown away."""
        self.version = version
        self.console = BUILD / f"console-{version}.log"
        self.lines: defaultdict[str, queue.Queue[str]] = defaultdict(queue.Queue)
        kernel = f"root=/dev/nvme0n1 rw init=/init console=ttyS0 quiet panic=-1 mitigations=off cgroups={version}"
        command = [
            *("setpriv", "--pdeathsig", "KILL", "qemu-system-x86_64", "-nodefaults", "-no-reboot"),
            # The emulator copies a byte at a time if it claims to have fast string instructions.
            *("-accel", "tcg,thread=multi", "-cpu", "max,-erms,-fsrm,-la57", "-smp", "2", "-m", "2G"),
            *("-display", "none", "-nic", "none", "-serial", f"file:{self.console.name}", "-serial", "stdio"),
            *("-drive", "file=disk,format=raw,if=none,id=disk,snapshot=on", "-device", "nvme,drive=disk,serial=1"),
            *("-kernel", "debian/kernel", "-append", kernel),
        ]
        self.qemu = subprocess.Popen(
            command, cwd=BUILD, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=1, text=True, errors="replace"
        )
        self.lines["shell"] = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        self._output("boot")

    def _listen(self) -> None:
        for line in self.qemu.stdout:
            sender, _, text = line.rstrip().partition(" ")
            self.lines[sender].put(text)
        self.lines["shell"].put("exit of qemu")

    def _output(self, command: str) -> str:
        output = ""
        try:
            while (line := self.lines["shell"].get(timeout=DEADLINE)).startswith("output"):
                output += line[len("output ") :] + "\n"
        except queue.Empty:
            self.close()  # A late answer would be taken for that of the next command.
            line = "no answer"
        assert line == "exit 0", f"{command}: {line}\n{output}The kernel's messages are in {self.console}."
        return output

    def shell(self, command: str) -> str:
        """Run a command outside any limit, require it to succeed, and return its output."""
        print(command, file=self.qemu.stdin)
        return self._output(command)

    def reset(self) -> None:
        """Start a case with an empty /dev/shm, and an empty page cache so that its files are charged to it."""
        self.shell("umount /dev/shm; mkdir -p /dev/shm && mount -t tmpfs shm /dev/shm")
        self.cache_only()

    def cache_only(self, *files: str) -> None:
        """Empty the page cache, and then read some files into it, so that no group is charged for those."""
        self.shell(f"echo 1 >/proc/sys/vm/drop_caches && cat {' '.join(files)} >/dev/null")

    @contextlib.contextmanager
    def group(self, limit: int | None = None, parent: "Group | None" = None) -> Iterator["Group"]:
        """Make a cgroup with a limit in MiB. At the end its workers must exit cleanly, with none killed."""
        top = "/sys/fs/cgroup/memory" if self.version == "v1" else "/sys/fs/cgroup"
        group = Group(self, f"{parent.path if parent else top}/group{next(serial_numbers)}")
        self.shell(f"mkdir {group.path}")
        try:
            if limit:
                group.set_limit(limit)
            yield group
            for worker in reversed(group.workers):
                worker.exit()
            assert group.kills() == 0
        finally:
            for worker in group.workers:
                print(f"stderr of {worker.name}:", *worker.stderr(), sep="\n    ")
            self.shell(f"remove {group.path}")

    def close(self) -> None:
        """Stop the emulator."""
        self.qemu.kill()
        self.qemu.wait()


class Group:
    """A memory cgroup."""

    def __init__(self, guest: Guest, path: str) -> None:
        """Describe the cgroup at a path."""
        self.guest, self.path = guest, path
        self.workers: list[Worker] = []

    def read(self, file: str) -> str:
        """Return one of its files."""
        return self.guest.shell(f"cat {self.path}/{file}")

    def write(self, file: str, value: int) -> None:
        """Write to one of its files."""
        self.guest.shell(f"echo {value} >{self.path}/{file}")

    def set_limit(self, limit: float) -> None:
        """Set the MiB at which the kernel kills."""
        self.write("memory.limit_in_bytes" if self.guest.version == "v1" else "memory.max", int(limit * MIB))

    def kills(self) -> int:
        """Return how many of its processes the kernel has killed."""
        events = self.read("memory.oom_control" if self.guest.version == "v1" else "memory.events")
        return int(re.findall(r"^oom_kill (\d+)", events, re.MULTILINE)[0])

    def anonymous(self) -> float:
        """Return the MiB of its anonymous memory, on version 2."""
        return int(self.guest.shell(f"grep '^anon ' {self.path}/memory.stat").split()[1]) / MIB

    def start(self, count: int, *models: str, command: str = C) -> list["Worker"]:
        """Start workers together, and have each load some models."""
        workers = [Worker(self) for _ in range(count)]
        for worker in workers:
            self.guest.shell(f"start {worker.name} {self.path} {command}")
        for worker in workers:
            worker.greet()
        for model in models:
            together(workers, f"load {model}")
        return workers


class Worker:
    """A process in a group. Each answer is checked: an output must be stock's, and an error must be a refusal."""

    def __init__(self, group: Group) -> None:
        """Name a worker that is about to start."""
        self.group, self.guest, self.name = group, group.guest, f"worker{next(serial_numbers)}"
        self.lines = self.guest.lines[self.name]
        self.unanswered: deque[str] = deque()
        self.pid = 0
        self.refusal = ""  # This is the text of the latest.
        group.workers.append(self)

    def _hear(self, step: str, deadline: float = DEADLINE) -> str:
        __tracebackhide__ = True
        start = time.monotonic()
        with contextlib.suppress(queue.Empty):
            line = self.lines.get(timeout=deadline)
            print(f"{self.name}: {step}: {line} (waited {time.monotonic() - start:.1f} s)")
            return line
        self._fail(step, f"no answer in {deadline} s")

    def _fail(self, step: str, what: str) -> None:
        __tracebackhide__ = True
        pytest.fail(f"{self.name}: {step}: {what} (the kernel killed {self.group.kills()})")

    def greet(self) -> None:
        """Wait until it has started."""
        if not (line := self._hear("start")).startswith("ok "):
            self._fail("start", line)
        self.pid = int(line.split()[1])

    def send(self, *steps: str) -> None:
        """Give it steps, without waiting for the answers."""
        self.unanswered += steps
        # Opening the pipe for reading too keeps the shell from waiting for a worker that has died.
        self.guest.shell(f"printf '%s\\n' {' '.join(map(repr, steps))} 1<>/run/{self.name}")

    def served(self, deadline: float = DEADLINE) -> bool:
        """Wait for the next answer, and return whether the step was served rather than refused."""
        __tracebackhide__ = True
        step = self.unanswered.popleft()
        line = self._hear(step, deadline)
        if line.startswith("error ") and "over the limit" in line:
            self.refusal = line
            return False
        if not line.startswith("ok "):
            self._fail(step, line)
        if step.startswith("run "):
            # The host's instructions differ from the emulator's, so the last bits may too.
            assert float(line.split()[1]) == pytest.approx(stock_output(*step.split()[1:]), rel=1e-5), step
        return True

    def finish(self) -> None:
        """Require that every step that it has been sent is served."""
        __tracebackhide__ = True
        for step in list(self.unanswered):
            if not self.served():
                self._fail(step, self.refusal)

    def do(self, *steps: str) -> None:
        """Require that steps are served."""
        __tracebackhide__ = True
        self.send(*steps)
        self.finish()

    def tries(self, step: str, deadline: float = DEADLINE) -> bool:
        """Return whether a step is served rather than refused."""
        __tracebackhide__ = True
        self.send(step)
        return self.served(deadline)

    def fork(self) -> "Worker":
        """Return a new child."""
        child = Worker(self.group)
        self.guest.shell(f"mkfifo /run/{child.name}")
        self.do(f"fork {child.name}")
        child.greet()
        return child

    def signal(self, name: str) -> None:
        """Send it a signal, such as STOP."""
        self.guest.shell(f"kill -{name} {self.pid}")
        if name == "KILL":
            self._await_exit(137)

    def exit(self) -> None:
        """Require that it ends cleanly, unless it has already ended."""
        if self.pid:
            self.send("exit")
            self._await_exit(0)

    def _await_exit(self, status: int) -> None:
        if (line := self._hear("exit")) != f"exit {status}":
            self._fail("exit", line)
        self.pid = 0

    def stderr(self) -> list[str]:
        """Return the lines that it has written to standard error."""
        return self.guest.shell(f"cat /run/{self.name}.stderr || true").splitlines()


def together(workers: list[Worker], *steps: str) -> None:
    """Have workers take the same steps at the same time, and require that all are served."""
    __tracebackhide__ = True
    for worker in workers:
        worker.send(*steps)
    for worker in workers:
        worker.finish()
