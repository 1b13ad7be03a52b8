"""On a real Dask cluster on loopback, each command gives what it gives on one machine."""

import os
import signal
import socket
import sys
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path

import pytest

import eyesets
from cases.clinic import numbered
from cases.contract import contract
from cases.palm import figshare
from cases.patients import RECORDS
from cases.patients import clinic as with_patients
from cases.workers import SOURCES, agree
from eyesets._patients.stand_ins import Key, key_path
from helpers import CHECKOUT, cli, loaded, places, snapshot, write_tree
from palm.builder import Palm

distributed = pytest.importorskip("distributed")


@contextmanager
def local_cluster(count, **options):
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # For its health check.
    with (
        distributed.LocalCluster(
            n_workers=count, threads_per_worker=1, **loopback, **options
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.flags = "--scheduler", cluster.scheduler_address
        client.run(os.chdir, CHECKOUT.anchor)  # So a relative path means nothing there.
        yield client


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as client:
        yield client


@pytest.mark.parametrize("kind", SOURCES)
def test_every_command_gives_the_same_bytes_and_the_same_words(cluster, kind):
    agree(kind, lambda *line, **how: cli(*line, *cluster.flags, **how))


def test_the_command_itself_opens_no_photograph_but_a_few_for_the_draft(cluster, monkeypatch):
    toml = b'modality = "fundus"\npatient = "id"\nsplits.shares = { train = 1 }'
    write_tree("clinic", numbered(60) | {"dataset.toml": toml})
    monkeypatch.setattr("eyesets._description.draft.modality._MOST_HEADERS", 2)
    opened, plain_open = set(), Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: opened.add(path.name) or plain_open(path, *a, **k)
    )
    cli("build", "custom", "clinic", *cluster.flags)
    cli("resize", "custom", "--size", 16, "--out", "small", *cluster.flags)
    assert len(loaded("small")) == 60
    assert len([name for name in opened if name.endswith(".jpg")]) < 20
    assert not [name for name in opened if name.endswith(".arrow.unfinished")]


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_worker_costs_only_its_shard():
    def watch(log, killed):
        def hook(event, details):
            if event == "open" and str(details[0]).endswith(".arrow.unfinished"):
                with log.open("a") as file:
                    file.write("x")
                if log.stat().st_size > 8 and not killed.exists():
                    killed.touch()
                    os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)

    class Watch(distributed.WorkerPlugin):
        paths = Path("log").absolute(), Path("killed").absolute()

        def setup(self, worker):
            watch(*self.paths)

    line = "build", "custom", write_tree("clinic", numbered(90))
    cli(*line, "--out", "here")
    with local_cluster(2) as client:
        client.register_plugin(Watch())
        cli(*line, "--out", "there", *client.flags)
    assert Path("killed").exists()
    assert snapshot("there") == snapshot("here")
    shards = len(list(Path("here").glob("data/*/*/*")))
    assert shards < Path("log").stat().st_size < shards + 8


def test_the_key_is_in_nothing_that_is_sent(cluster, monkeypatch):
    sent, submit = [], distributed.Client.submit

    def spy(client, *arguments, **options):
        sent.append(repr(arguments).encode())
        return submit(client, *arguments, **options)

    monkeypatch.setattr(distributed.Client, "submit", spy)
    files = with_patients(patient_id=RECORDS) | {"dataset.toml": b"splits.shares = { train = 1 }"}
    for _ in range(2):
        cli("build", "custom", write_tree("clinic", files), *cluster.flags)
    key, everything = Key.saved(), b"".join(sent)
    assert key.patient(RECORDS[0]).encode() in everything
    secrets = key.secret, key.for_records.encode(), os.fsencode(key_path())
    assert not [secret for secret in secrets if secret in everything]


@contextmanager
def patched(client, target, value, everywhere=False):
    """Change something in one worker, or in all."""

    def start():
        from unittest import mock

        mock.patch(target, value).start()

    def stop():
        from unittest import mock

        mock.patch.stopall()

    worker = min(client.nthreads())
    client.run(start, workers=None if everywhere else [worker])
    try:
        yield f"The worker {worker}"
    finally:
        client.run(stop)


def blind_to(name):
    def stat(path, **options):
        if name in str(path):
            raise FileNotFoundError
        return os.stat(path, **options)  # noqa: PTH116

    return "pathlib.Path.stat", stat


LINES = [
    ("build", "custom", "clinic", "--out", "new"),
    ("resize", "custom", "--size", 16, "--out", "new"),
    ("verify", "custom"),
    ("audit", "custom"),
]


@pytest.mark.parametrize("line", LINES, ids=lambda line: line[0])
def test_a_worker_with_other_software_or_without_the_files_is_named(cluster, line):
    cli("build", "custom", write_tree("clinic", numbered(3)))
    faults = [
        (("eyesets.__version__", "0.0.1"), "other-version", "has eyesets 0.0.1, but"),
        (("PIL.__version__", "1.0"), "other-version", "has pillow 1.0, but"),
        (blind_to(str(Path.cwd())), "not-shared", f"cannot see {Path.cwd()}"),
        *[(blind_to(str(Path("new").absolute())), "not-shared", "cannot see")] * ("new" in line),
    ]
    for change, code, words in faults:
        with patched(cluster, *change) as worker:
            result = cli(*line, *cluster.flags, status=1)
        assert (places(result), words in result.err) == ({code: worker}, True)
        assert not Path("new").exists()


def test_a_worker_that_joins_later_is_checked_too(cluster, monkeypatch):
    monkeypatch.setattr(distributed.Client, "run", lambda *_, **__: {}, raising=True)
    line = "build", "custom", write_tree("clinic", numbered(60)), "--skip-invalid"
    monkeypatch.setattr(eyesets, "__version__", "9.9")
    worker = places(cli(*line, *cluster.flags, status=1))["other-version"]
    assert worker.removeprefix("The worker ") in cluster.nthreads()


def older(name):
    def stat(path, **options):
        found = os.stat(path, **options)  # noqa: PTH116
        return os.stat_result((*found[:8], 0, 0)) if path.name == name else found

    return "pathlib.Path.stat", stat


@pytest.mark.parametrize("view", [blind_to, older])
def test_one_file_that_differs_for_the_workers_is_neither_built_nor_skipped(cluster, view):
    line = "build", "custom", write_tree("clinic", numbered(30)), "--skip-invalid"
    with patched(cluster, *view("0020.jpg"), everywhere=True):
        result = cli(*line, *cluster.flags, status=1)
    assert places(result) == {"not-shared": str(Path("clinic/images/0020.jpg").absolute())}


def test_a_task_that_a_lost_scheduler_never_ends_does_not_hang_the_command(cluster, monkeypatch):
    def lose(executor, *_):
        executor._client.close()
        return Future()

    monkeypatch.setattr("distributed.cfexecutor.ClientExecutor.submit", lose)
    result = cli("build", "custom", write_tree("clinic", numbered(2)), *cluster.flags, status=1)
    assert list(places(result)) == ["no-scheduler"]


def test_a_builder_from_a_notebook_runs_there_unless_it_yields_its_own_rows(cluster):
    class Marked(Palm):
        def complete_case(self, case):
            super().complete_case(case)
            case.warnings.append(f"In process {os.getpid()}")

    class Own(Palm):
        def _generate_examples(self, split):
            yield from super()._generate_examples(split)

    source, options = write_tree("s", figshare()), {"partial": True, "scheduler": cluster.flags[1]}
    card = (eyesets.build(Marked, source, **options) / "README.md").read_text("utf-8")
    assert any(f"In process {pid}" in card for pid in cluster.run(os.getpid).values())
    with pytest.raises(eyesets.UsageError, match="Own yields its own rows"):
        eyesets.build(Own, source, **options)


def test_a_scheduler_that_is_not_there_or_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setattr("eyesets._cluster._SECONDS_TO_CONNECT", 0.2)
    line = "build", "palm", write_tree("s", contract("palm").files()), "--scheduler"
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        ports = (each.getsockname()[1] for each in (closed, silent))
        for address in (*(f"tcp://127.0.0.1:{port}" for port in ports), "odd://127.0.0.1:1"):
            assert list(places(cli(*line, address, status=1))) == ["no-scheduler"]
    cli(*line, "", status=2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "eyesets[cluster]" in cli(*line, "tcp://127.0.0.1:1", status=1).err
