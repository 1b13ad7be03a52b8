"""A large job runs in processes, as many as the machine's cores and memory allow."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from cases.clinic import numbered
from cases.workers import agree
from eyesets import EyesetsError, _machine, _workers
from eyesets._workers import Load, Workers
from helpers import cli, loaded, places, python, write, write_tree

ALWAYS = "import eyesets._workers as w; w._WORTH_PROCESSES = 0; w.cores = lambda: 2\n"


@pytest.fixture
def machine(monkeypatch):
    def machine(cores, gigabytes):
        monkeypatch.setattr(_workers, "cores", lambda: cores)
        monkeypatch.setattr(_workers, "spare_memory", lambda: int(gigabytes * 2**30))

    return machine


@pytest.mark.parametrize("kind", ["a zip", "a value that no mask holds"])
def test_processes_give_the_same_bytes_and_the_same_words(kind, machine, monkeypatch):
    def in_processes(*line, **how):
        machine(2, 8)
        monkeypatch.setattr(_workers, "_WORTH_PROCESSES", 0)
        return cli(*line, "--workers", 2, **how)

    agree(kind, in_processes)


@pytest.mark.parametrize(
    ("load", "gigabytes", "expected"),
    [
        (Load(10**6), 64, (32, "_processes")),
        (Load(10**6), 2, (4, "_processes")),
        (Load(10**6, 2**30), 10, (4, "_processes")),
        (Load(10**6, 2**30), 1, (1, "_threads")),
        (Load(10**6, needs_threads=True), 64, (32, "_threads")),
        (Load(100), 64, (32, "_threads")),
    ],
)
def test_the_workers_fit_into_half_of_the_memory(load, gigabytes, expected, machine):
    machine(32, gigabytes)
    count, pool = Workers(32)._chosen(load)
    assert (count, pool.func.__name__) == expected


def test_a_jobs_share_of_the_machine_is_respected(monkeypatch):
    write("own", b"0::/slurm/job/step\n")
    limits = {
        "step/memory.max": b"max\n",
        "memory.max": b"50000000000\n",
        "step/cpu.max": b"50 100",
    }
    write_tree("groups/slurm/job", limits)
    monkeypatch.setattr(_machine, "_OWN_GROUPS", Path("own"))
    monkeypatch.setattr(_machine, "_GROUPS", Path("groups"))
    monkeypatch.setattr(_machine, "_quotas", _machine._quotas.__wrapped__)
    plenty = psutil.virtual_memory()._replace(available=10**12)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: plenty)
    assert _machine.cores() == 1
    assert 40e9 < _machine.spare_memory() < 50e9


def test_a_script_without_a_main_guard_runs_once():
    write_tree("clinic", numbered(9))
    script = f"{ALWAYS}import eyesets\nprint('ran')\neyesets.build('custom', 'clinic', workers=2)"
    assert python(write("script.py", script.encode())).out.split() == ["ran"]
    assert len(loaded("custom")) == 9


def test_a_killed_process_gives_a_plain_error(machine):
    machine(2, 8)
    with pytest.raises(EyesetsError) as caught:
        list(Workers(2).map(os._exit, [1], Load(10**6)))
    assert places(caught.value) == {"worker-died": "A worker process"}


def test_no_process_outlives_a_killed_command():
    code = f"""{ALWAYS}import os, time
with w.Workers(2).started(w.Load(1)) as run:
    print(next(run(eval, ["__import__('os').getpid()"])), flush=True)
    time.sleep(600)"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as command:
        worker = int(command.stdout.readline())
        command.kill()
        assert worker != command.pid
        command.communicate(timeout=120)  # The pipe stays open as long as a worker lives.
