"""Limits under real cgroups. `make test-container` builds the guest's disk and runs this.

Sizes are in MiB. In every case each output must be stock's, each error must say "over the limit", each step must end by
its deadline, and each worker must exit cleanly, with none killed by the kernel. guest.py checks those.
"""

import contextlib
import functools
import json
import time
from collections.abc import Callable, Iterator

import pytest
from guest import GO, MIB, PYTHON, STOCK, C, Group, Guest, Worker, together

BIG, SMALL = "run fill 220", "run fill 8"  # A group of 400 holds one big run, and not two.
PROMPTLY = 10  # This many seconds allow for the longest wait, which is five, and for the emulator.


@pytest.fixture(scope="session")
def boot() -> Iterator[Callable[[str], Guest]]:
    """Boot each version once. Version 1 needs a guest of its own, as one hierarchy owns the memory controller."""
    with contextlib.ExitStack() as guests:
        yield functools.cache(lambda version: guests.enter_context(contextlib.closing(Guest(version))))


@pytest.fixture
def guest(boot: Callable[[str], Guest], request: pytest.FixtureRequest) -> Guest:
    guest = boot(getattr(request, "param", "v2"))
    guest.reset()
    return guest


def cases(names: str, **rows: tuple[object, ...]) -> pytest.MarkDecorator:
    """Run a test for each row. A column named guest holds the version of cgroups."""
    columns = names.split()
    return pytest.mark.parametrize(columns, rows.values(), ids=rows, indirect=["guest"] if "guest" in columns else [])


@cases(
    "guest count command",
    two=("v2", 2, C),
    four=("v2", 4, C),
    two_v1=("v1", 2, C),
    four_v1=("v1", 4, C),
    two_in_go=("v2", 2, GO),
    two_in_python=("v2", 2, PYTHON),
)
def test_processes_share_a_group(guest: Guest, count: int, command: str) -> None:
    with guest.group(400) as group:
        workers = group.start(count, "fill", command=command)
        together(workers, BIG, BIG)
        assert [line for worker in workers for line in worker.stderr()] == []


@cases(
    "guest at_once",
    together=("v2", True),
    in_turn=("v2", False),
    together_v1=("v1", True),
    in_turn_v1=("v1", False),
)
def test_forked_workers_share_a_group(guest: Guest, at_once: bool) -> None:
    with guest.group(400) as group:
        [parent] = group.start(1, "fill")
        parent.do(SMALL)
        children = [parent.fork() for _ in range(3)]
        for turn in [children] if at_once else [[child] for child in children]:
            together(turn, BIG)
        parent.do(BIG)


@cases(
    "guest model limit command",
    conv144=("v2", "conv144", 300, C),
    conv243=("v2", "conv243", 400, C),
    external=("v2", "conv243_external", 200, C),
    conv144_v1=("v1", "conv144", 300, C),
    conv144_in_go=("v2", "conv144", 300, GO),
)
def test_a_large_load_is_served_or_refused(guest: Guest, model: str, limit: int, command: str) -> None:
    with guest.group(limit) as group:
        [worker] = group.start(1, command=command)
        if worker.tries(f"load {model}"):
            worker.do(f"run {model} 1")
        worker.do("load fill", SMALL)


def test_loads_take_turns(guest: Guest) -> None:
    # One load's peak fits beside three loaded models, and three peaks do not fit by themselves.
    with guest.group(560) as group:
        together(group.start(4), "load conv72", "run conv72 1")


@cases(
    "model entry",
    pool=("grouped_attention", ""),
    pool_dynamic_blocks=("grouped_attention", "session.dynamic_block_base=4"),
    c_heap=("attention", ""),
    c_heap_dynamic_blocks=("attention", "session.dynamic_block_base=4"),
)
def test_scratch_in_a_parallel_loop_is_served_or_refused(guest: Guest, model: str, entry: str) -> None:
    # The tensors fit, and then each of eight threads takes 64.
    with guest.group(200) as group:
        [worker] = group.start(1, f"{model} threads=8 {entry}")
        worker.tries(f"run {model} 32")
        worker.do(f"run {model} 1")


@cases("limit command", group=(200, C), explicit_limit=(1000, f"env ORTSHIM_LIMIT=64MiB {C}"))
def test_parallel_prepacking_is_refused(guest: Guest, limit: int, command: str) -> None:
    with guest.group(limit) as group:
        [worker] = group.start(1, command=command)
        assert not worker.tries("load matmul threads=4 session.prepack.enable_parallel=1")
        worker.do("load fill", SMALL)


def assert_limited_to_300(worker: Worker) -> None:
    assert not worker.tries("run fill 400", PROMPTLY)
    worker.do(BIG)


def test_a_limit_is_written_later(guest: Guest) -> None:
    with guest.group() as group:
        [worker] = group.start(1, "fill")
        worker.do(SMALL)
        group.set_limit(300)
        assert_limited_to_300(worker)


def test_a_process_is_moved_under_a_limit(guest: Guest) -> None:
    with guest.group(300) as limited, guest.group() as free:
        [worker] = free.start(1, "fill")
        worker.do(SMALL)
        limited.write("cgroup.procs", worker.pid)
        worker.group = limited
        assert_limited_to_300(worker)


def test_memory_high_is_a_limit(guest: Guest) -> None:
    with guest.group() as group:
        group.write("memory.high", 300 * MIB)
        assert_limited_to_300(*group.start(1, "fill"))


def test_an_explicit_limit_leaves_the_groups_in_force(guest: Guest) -> None:
    with guest.group(300) as group:
        assert_limited_to_300(*group.start(1, "fill", command=f"env ORTSHIM_LIMIT=1GiB {C}"))


@cases("guest", v1=("v1",))
def test_a_hidden_parent_has_the_limit(guest: Guest) -> None:
    with guest.group(300) as parent, guest.group(parent=parent) as child:
        top = "/sys/fs/cgroup/memory"
        hide = f"mount --bind {child.path} /mnt && umount {top} && mount --move /mnt {top}"
        assert_limited_to_300(*child.start(1, "fill", command=f"unshare -m sh -c '{hide} && exec {C} $0'"))


@cases(
    "model size",
    grid_sample=("grid_sample", 6),
    unique=("unique", 32),
    non_zero=("non_zero", 16),
    resize=("resize", 40),
)
def test_scratch_in_the_c_heap_is_refused(guest: Guest, model: str, size: int) -> None:
    # The tensors that exist by then fit, and the scratch does not.
    with guest.group(200) as group:
        [worker] = group.start(1, model)
        assert not worker.tries(f"run {model} {size}")
        worker.do(f"run {model} 1")


@cases("model size", run=("fill", 320), load=("conv144", 1))
def test_what_stock_completes_with_a_twentieth_to_spare_is_served(guest: Guest, model: str, size: int) -> None:
    # Stock is charged for no page cache, so that its peak is what it cannot do without.
    programs = "/lib*/*.so* /lib/*/*.so* /opt/lib/* /opt/libortshim.so /opt/ortshim /opt/worker-c"
    guest.cache_only(programs, f"/models/{model}.onnx")
    with guest.group() as group:
        together(group.start(1, model, command=STOCK), f"run {model} {size}")
        peak = int(group.read("memory.peak")) / MIB
    print(f"stock's peak: {peak:.1f} MiB")
    assert peak >= 300

    guest.cache_only(programs)
    with guest.group() as group:
        group.set_limit(peak / 0.95)
        together(group.start(1, model), f"run {model} {size}")


def stop_in_a_big_run(group: Group, worker: Worker) -> None:
    """Stop a worker once its run has written nearly all of its 220 MiB, and before that run ends."""
    before, deadline = group.anonymous(), time.monotonic() + PROMPTLY
    worker.send("run linger 220")
    while group.anonymous() < before + 210:
        assert time.monotonic() < deadline
    worker.signal("STOP")
    assert worker.lines.empty(), "the run ended too soon"


def test_a_worker_is_killed_in_a_run(guest: Guest) -> None:
    with guest.group(400) as group:
        victim, *others = group.start(3, "fill", "linger")
        stop_in_a_big_run(group, victim)
        others[0].send(BIG)
        time.sleep(1)  # By then it is waiting for the victim's memory.
        victim.signal("KILL")
        others[0].finish()
        together(others, BIG)


def test_a_worker_is_stopped_in_a_run(guest: Guest) -> None:
    with guest.group(400) as group:
        victim, other = group.start(2, "fill", "linger")
        stop_in_a_big_run(group, victim)
        assert other.tries("run fill 64", PROMPTLY)
        assert not other.tries(BIG, PROMPTLY)
        assert other.tries("run fill 64", PROMPTLY)
        victim.signal("CONT")
        victim.finish()
        other.do(BIG)


@cases("signal", killed=("KILL",), stopped=("STOP",))
def test_a_worker_is_lost_from_the_queue(guest: Guest, signal: str) -> None:
    with guest.group(400) as group:
        holder, victim, other = group.start(3, "fill", "linger")
        stop_in_a_big_run(group, holder)
        victim.send(BIG)
        time.sleep(1)  # By then it is waiting for the holder's memory.
        assert victim.lines.empty(), "the run did not wait"
        victim.signal(signal)
        holder.signal("CONT")
        holder.finish()
        assert other.tries(BIG, PROMPTLY)
        if signal == "STOP":
            victim.signal("CONT")
            victim.served()  # Its time may have run out while it was stopped.
            victim.do(BIG)


def test_mapped_weights_lower_the_limit(guest: Guest) -> None:
    def limit_after(*steps: str) -> float:
        with guest.group(400) as group:
            [worker] = group.start(1, "fill", command="ortshim exec --json -- worker-c")
            worker.do(*steps, "run fill 32")
        return json.loads(worker.stderr()[-1])["limit"] / MIB

    without = limit_after()
    guest.reset()
    assert without - limit_after("load table", "run table 1") == pytest.approx(200, abs=40)


def test_mapped_weights_give_way_to_a_run_alone(guest: Guest) -> None:
    with guest.group(400) as group:
        together(group.start(1, "fill", "table"), "run table 1", "run fill 300", "run table 1")


@cases(
    "damage",
    missing=("umount /dev/shm && rmdir /dev/shm",),
    read_only=("mount -o remount,ro /dev/shm",),
    full=("mount -o remount,size=4k /dev/shm && head -c 4096 /dev/zero >/dev/shm/ballast",),
)
def test_workers_survive_without_shared_memory(guest: Guest, damage: str) -> None:
    guest.shell(damage)
    with guest.group(400) as group:
        workers = group.start(2, "fill")
        together(workers, SMALL, SMALL)
        for worker in workers:
            worker.send(BIG)
        for worker in workers:
            worker.served()
        together(workers, SMALL)
        for worker in workers:
            # ORT logs each run that fails.
            assert len([line for line in worker.stderr() if "[E:onnxruntime" not in line]) == 1
