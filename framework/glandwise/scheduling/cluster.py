"""Tasks on a Dask cluster."""

import pickle
from collections.abc import Callable, Generator, Sequence
from itertools import islice
from typing import Any

from glandwise.errors import GlandwiseError, InputError

CONNECT_SECONDS = 10
IN_FLIGHT = 1_000  # tasks that the scheduler holds at a time


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'a scheduler needs Dask. In the project\'s folder: pip install ".[dask]"'
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None


def on_cluster(
    address: str, work: Callable[[Any], Any], tasks: Sequence[Any]
) -> Generator[tuple[int, Any]]:
    import cloudpickle
    from distributed import KilledWorker, as_completed

    with connect(address) as client:
        # As bytes, tasks and answers pass through a scheduler that cannot import our plugins.
        futures = (
            client.submit(_unpack_and_run, cloudpickle.dumps((index, work, task)), pure=False)
            for index, task in enumerate(tasks)
        )
        running = as_completed(islice(futures, IN_FLIGHT), loop=client.loop)
        for future in running:
            try:
                yield pickle.loads(future.result())
            except KilledWorker as error:
                raise GlandwiseError(
                    "one task killed several Dask workers in turn, most likely for lack of "
                    f"memory. What was finished is in the cache.\n{error}"
                ) from None
            running.update(islice(futures, 1))


def _unpack_and_run(packed: bytes) -> bytes:
    index, work, task = pickle.loads(packed)
    return pickle.dumps((index, work(task)))
