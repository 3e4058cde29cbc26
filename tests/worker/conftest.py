import pytest

from nbcrew.worker import Worker


class Waiting:
    """A worker whose coroutines are waited for."""

    def __init__(self, worker, wait):
        self.worker, self._wait = worker, wait

    def __getattr__(self, name):
        return lambda *args, **kwargs: self._wait(getattr(self.worker, name)(*args, **kwargs))

    def run(self, code, timeout=120):
        return self._wait(self.worker.run(code, timeout))

    def text(self, code):
        output = self.run(code).output
        assert not output.failed, output.text
        return output.text

    def error(self, code, timeout=120):
        output = self.run(code, timeout).output
        assert output.failed, output.text
        return output.text


@pytest.fixture(scope="module")
def open_worker(wait):
    """Makes workers, and closes them when the module's tests are over."""
    opened = []

    def make(folder, variables=None, project=None, **options):
        worker = Worker(folder, project or folder, variables=variables or {}, **options)
        opened.append(Waiting(worker, wait))
        return opened[-1]

    yield make
    for worker in opened:
        worker.close()
