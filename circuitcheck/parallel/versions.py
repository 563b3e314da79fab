"""Why a cluster failed, where the cause is that its machines run different releases of Dask.

Many mixtures of releases work, so they are compared only after a fault.
"""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from circuitcheck.errors import ClusterError

_REACHING_SECONDS, _ASKING_SECONDS = 1.0, 3.0


def require_same_dask(address: str) -> None:
    """Raise `ClusterError` if the scheduler or a worker says that it has another release."""
    import distributed

    found: dict[str, str] = {}
    asking = asyncio.wait_for(_ask(address.lower(), found), _ASKING_SECONDS)
    # The caller's thread may have an event loop already, as a notebook's does. And what is not a
    # scheduler fails in many ways, of which the caller has its own account.
    with ThreadPoolExecutor(1) as thread, suppress(Exception):
        thread.submit(asyncio.run, asking).result()
    for machine, release in found.items():
        if release != distributed.__version__:
            raise ClusterError(
                f"{machine} runs Dask {release}, and this machine has {distributed.__version__}, "
                "which could not work with it. Install one release on every machine, as with: "
                f"pip install 'dask[distributed]=={distributed.__version__}'"
            ) from None


async def _ask(address: str, found: dict[str, str]) -> None:
    """Use requests that every release understands. A `Client` needs more than those to start."""
    from distributed import Security, rpc

    security = Security().get_connection_args("client")
    async with rpc(address, timeout=_REACHING_SECONDS, connection_args=security) as scheduler:
        if (await scheduler.identity())["type"] != "Scheduler":
            return
        found[f"the scheduler at {address}"] = _release(await scheduler.versions())
        workers = await scheduler.broadcast(msg={"op": "versions"}, on_error="ignore")
        for worker, versions in workers.items():
            found[f"the worker at {worker}"] = _release(versions)


def _release(versions: Any) -> str:
    return str(versions["packages"]["distributed"])
