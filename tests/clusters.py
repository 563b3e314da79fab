"""A real Dask cluster on the loopback interface, in processes of its own, and tasks to give it."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

_PRIVATE = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


def eventually(condition):
    """Wait for something that must happen. The bound only keeps a failure from hanging."""
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise AssertionError("it never happened")


class LocalCluster:
    """`client` is the test's own view of the cluster."""

    def __init__(self, stack):
        from distributed import Client

        self._stack, self.workers = stack, []
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        contact = self._folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        eventually(contact.exists)
        self.client = stack.enter_context(Client(scheduler_file=contact, set_as_default=False))
        self.address = self.client.scheduler.address

    def _start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *_PRIVATE],
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
            cwd=self._folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def scale_up(self, count):
        """Have `count` workers, each of one thread, which nothing restarts."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        options = "--nthreads", "1", "--no-nanny", "--local-directory", self._folder
        while len(self.workers) < count:
            self.workers.append(self._start("worker", self.address, *options))
        eventually(lambda: len(self.client.nthreads()) == count)

    def kill_a_worker(self):
        worker = self.workers.pop()
        worker.kill()
        worker.wait()

    def is_running(self, function):
        """Whether some task is inside a function of this name."""
        stacks = self.client.call_stack().values()
        return any(f"in {function}\n" in "".join(s) for tasks in stacks for s in tasks.values())

    def keys(self):
        """Of the tasks and the data that the scheduler or any worker knows."""
        known = self.client.run(lambda dask_worker: list(dask_worker.state.tasks)).values()
        scheduled = self.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
        return set(scheduled).union(*known)


@contextmanager
def local_cluster(workers):
    with ExitStack() as stack:
        cluster = LocalCluster(stack)
        cluster.scale_up(workers)
        yield cluster


class Traveller:
    """A shared value that notes each arrival in a folder."""

    def __init__(self, folder):
        self.folder = folder

    def __setstate__(self, state):
        self.folder = state["folder"]
        with (self.folder / "arrivals").open("a") as log:
            print(os.getpid(), file=log)


def meet(traveller, item, budget):
    """Return only once two workers have reached this round."""
    round, number = item
    (traveller.folder / f"{round}-{os.getpid()}").touch()
    eventually(lambda: len(list(traveller.folder.glob(f"{round}-*"))) == 2)
    return number


def work_for_ever(folder, item, budget):
    (folder / f"started-{item}").touch()
    eventually(lambda: budget.step("working"))


def throw(error, item, budget):
    raise error
