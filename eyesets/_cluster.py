"""Connects to a Dask cluster, and checks that its workers would make the same bytes as we would."""

import logging
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eyesets._console import log, quieten_the_readers
from eyesets._errors import (
    EyesetsError,
    UsageError,
    is_for_a_shell,
    option,
    refusal,
    spell_for_a_shell,
)
from eyesets._software import versions
from eyesets._text import printable
from eyesets._tuning import keep_freed_buffers

Facts = dict[str, object]
"""What a process finds: the version of each library, and the size and time of each shared file."""

_SECONDS_TO_CONNECT = 10
# A job queue may start more workers later, and they need tasks that are waiting.
_FEWEST_EXPECTED = 64


class Cluster:
    def __init__(self, address: str) -> None:
        setting = option("scheduler", ...)
        if not isinstance(address, str) or not address.strip():
            raise UsageError(f"{setting} takes an address, such as tcp://127.0.0.1:8786.")
        self._name, self._paths = f"The Dask scheduler {printable(address)}", list[str]()
        try:
            self._client = _connected(address)
        except ImportError:
            remedy = 'Run `pip install "eyesets[cluster]"`, here and on the workers.'
            raise refusal("no-dask", setting, "needs Dask, which is missing.", remedy) from None
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = f"cannot be reached ({printable(str(error)) or 'it does not answer'})."
            remedy = (
                "Check that it runs, and give the address that it prints after `Scheduler at`. A "
                "tls:// address also needs certificates in Dask's configuration."
            )
            raise refusal("no-scheduler", self._name, cause, remedy) from None
        try:
            with self._explained():
                if not self._client.nthreads():
                    log.info("%s has no worker yet. Waiting for the first one.", self._name)
                    self._client.wait_for_workers(1)
            self.share([])
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._client.close()

    @property
    def expected_workers(self) -> int:
        with self._explained():
            return max(sum(self._client.nthreads().values()), _FEWEST_EXPECTED)

    def share(self, paths: Iterable[Path]) -> None:
        """Raise unless each worker has our software, and sees these files as we do."""
        self._paths += (str(path.absolute()) for path in paths)
        ours = facts(self._paths)
        with self._explained():
            answers = self._client.run(_standalone(), self._paths, on_error="return")
        for worker, answer in answers.items():
            if not isinstance(answer, Exception):  # That worker has just died.
                _compare(worker, answer[1], ours)

    @contextmanager
    def submitting(self) -> Iterator[Callable[..., Future[Any]]]:
        from distributed.protocol.pickle import dumps  # It can send a builder from a notebook.

        executor, ours = self._client.get_executor(pure=False), facts(self._paths)

        def submit(function: Callable[[Any], Any], task: object) -> Future[Any]:
            work = dumps((function, task)), is_for_a_shell()
            sent = executor.submit(_standalone(), self._paths, ours, work)
            return _Checked(sent, ours, self._client)  # type: ignore[return-value]

        with self._explained():
            try:
                yield submit
            finally:
                executor.shutdown(wait=False)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except KilledWorker:
            cause = "has lost every worker that tried one shard, perhaps for lack of memory."
            remedy = "Give each worker 2 GB or more, and run this again."
            raise refusal("worker-died", self._name, cause, remedy) from None
        except Exception as error:
            if self._client.status == "running" and not isinstance(
                error, CommClosedError | CancelledError
            ):
                raise
            remedy = "Start the cluster again, and run this again."
            raise refusal("no-scheduler", self._name, "has stopped.", remedy) from None


def _connected(address: str) -> Any:
    """Dask's own timeout does not cover a port that accepts and is silent, like its dashboard's."""
    from distributed import Client

    def connect() -> None:
        try:
            client.set_result(Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False))
        except Exception as error:
            client.set_exception(error)

    if is_for_a_shell():  # Dask logs a lost connection as tracebacks, and we explain it anyway.
        for name in ("distributed", "distributed.client", "tornado.application", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
    client = Future[Any]()
    threading.Thread(target=connect, daemon=True).start()
    return client.result(_SECONDS_TO_CONNECT + 5)


@dataclass
class _Checked:
    """A task's future. A worker that joined after the start is checked by its first task."""

    sent: Future[tuple[str, Facts, Any]]
    ours: Facts
    client: Any

    def result(self) -> Any:
        # If the scheduler dies while a result is being fetched, Dask never ends the future.
        while not (wait([self.sent], timeout=1).done or self.sent.cancelled()):
            if self.client.status == "closed":
                raise CancelledError
        worker, found, result = self.sent.result()
        _compare(worker, found, self.ours)
        return result


def _standalone() -> Callable[..., Any]:
    """Return what a worker runs. A nested function is sent whole, so it needs no eyesets there."""

    def run(paths: list[str], expected: object = None, work: Any = None) -> object:
        from distributed import get_worker

        found: Facts = {}
        try:
            import eyesets

            found["eyesets"] = eyesets.__version__
            from eyesets._cluster import facts, run_pickled
        except ImportError:
            pass
        else:
            found = facts(paths)
        worker = work and get_worker().address
        return worker, found, run_pickled(*work) if found == expected else None

    return run


def facts(paths: Iterable[str]) -> Facts:
    found: Facts = dict(versions())
    for path in paths:
        try:
            status = Path(path).stat()
            found[path] = f"{status.st_size} {int(status.st_mtime)}"
        except OSError:
            found[path] = None
    return found


def run_pickled(work: bytes, for_a_shell: bool) -> Any:
    """Run a task in another process, and word its messages as the command's own process would."""
    spell_for_a_shell(for_a_shell)
    quieten_the_readers()
    keep_freed_buffers()  # Dask has its workers return them at once, which costs a fifth more time.
    try:
        function, task = pickle.loads(work)
    except ImportError as error:
        remedy = "Install the package of the dataset's builder on every worker."
        raise refusal("other-version", "A worker", f"cannot import {error.name}.", remedy) from None
    return function(task)


def _compare(worker: str, found: Mapping[str, object], ours: Facts) -> None:
    for name, expected in ours.items():
        if (there := found.get(name)) != expected:
            raise _differing(f"The worker {worker}", name, there, expected)


def _differing(worker: str, name: str, there: object, here: object) -> EyesetsError:
    if name in versions():
        has, we_have = (
            f"{name} {version}" if version else f"no {name}" for version in (there, here)
        )
        cause = f"has {printable(has)}, but this machine has {we_have}."
        remedy = "Start the workers from the same Python environment as this command."
        return refusal("other-version", worker, cause, remedy)
    cause = f"{'has another file at' if there else 'cannot see'} {printable(name)}."
    remedy = "Put the source and the output on a disk that every worker has at the same path."
    return refusal("not-shared", worker, cause, remedy)
