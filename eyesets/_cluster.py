"""Connects to a Dask cluster, and checks that its workers would make the same bytes as we would."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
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
from eyesets._text import printable, quoted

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
        try:
            from distributed import Client
        except ImportError:
            remedy = 'Run `pip install "eyesets[cluster]"`, here and on the workers.'
            raise refusal("no-dask", setting, "needs Dask, which is missing.", remedy) from None
        self._name, self._paths = f"The Dask scheduler {printable(address)}", list[str]()
        try:
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = f"cannot be reached ({quoted(str(error))})."
            remedy = "Check that it runs, and give the address that `dask scheduler` prints."
            raise refusal("no-scheduler", self._name, cause, remedy) from None
        try:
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
        for worker, found in answers.items():
            if isinstance(found, dict):  # A worker that has just died gives an error.
                _compare(f"The worker {worker}", found, ours)

    @contextmanager
    def submitting(self) -> Iterator[Callable[..., Future[Any]]]:
        from distributed.protocol.pickle import dumps  # It can send a builder from a notebook.

        executor, ours = self._client.get_executor(pure=False), facts(self._paths)

        def submit(function: Callable[[Any], Any], task: object) -> Future[Any]:
            work = dumps((function, task)), is_for_a_shell()
            sent = executor.submit(_standalone(), self._paths, ours, work)
            return _Checked(sent, ours)  # type: ignore[return-value]

        with self._explained():
            try:
                yield submit
            finally:
                executor.shutdown(wait=False)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
        from distributed.comm import CommClosedError

        try:
            yield
        except KilledWorker:
            cause = "has lost every worker that tried one shard, perhaps for lack of memory."
            remedy = "Give each worker 2 GB or more, and run this again."
            raise refusal("worker-died", self._name, cause, remedy) from None
        except (CancelledError, ClosedClientError, CommClosedError):
            remedy = "Start the cluster again, and run this again."
            raise refusal("no-scheduler", self._name, "has stopped.", remedy) from None


class _Checked:
    """A task's future. A worker that joined after the start is checked by its first task."""

    def __init__(self, sent: Future[tuple[Facts, Any]], ours: Facts) -> None:
        self._sent, self._ours = sent, ours

    def result(self) -> Any:
        found, result = self._sent.result()
        _compare("A worker", found, self._ours)
        return result


def _standalone() -> Callable[..., Any]:
    """Return what a worker runs. A nested function is sent whole, so it needs no eyesets there."""

    def run(paths: list[str], expected: object = None, work: Any = None) -> object:
        try:
            import eyesets
        except ImportError:
            return ({}, None) if work else {}
        try:
            from eyesets._cluster import facts, run_pickled
        except ImportError:
            found: Facts = {"eyesets": eyesets.__version__}
        else:
            found = facts(paths)
        if not work:
            return found
        return found, run_pickled(*work) if found == expected else None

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
    try:
        function, task = pickle.loads(work)
    except ImportError as error:
        remedy = "Install the package of the dataset's builder on every worker."
        raise refusal("other-version", "A worker", f"cannot import {error.name}.", remedy) from None
    return function(task)


def _compare(worker: str, found: Mapping[str, object], ours: Facts) -> None:
    for name, expected in ours.items():
        if (there := found.get(name)) != expected:
            raise _differing(worker, name, there, expected)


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
