import queue
import threading
from contextlib import closing

import pytest

from triagebot.builds.prefetch import Prefetcher
from triagebot.builds.store import Abandoned


class Download:
    """Background work of one block, which tells how it ended."""

    def __init__(self):
        self.begun, self.go, self.ending = threading.Event(), threading.Event(), queue.Queue()

    def __call__(self, turn):
        with turn() as wait:
            self.begun.set()
            self.go.wait()
            try:
                wait()
                self.ending.put("done")
            except Abandoned:
                self.ending.put("abandoned")


@pytest.fixture
def begun():
    with closing(Prefetcher()) as prefetcher:
        download = Download()
        prefetcher.add("first", download)
        assert download.begun.wait(30)
        yield prefetcher, download


def test_it_waits_for_an_urgent_download(begun):
    prefetcher, download = begun
    with prefetcher.urgent_turn(), pytest.raises(queue.Empty):
        download.go.set()
        download.ending.get(timeout=0.1)
    assert download.ending.get(timeout=30) == "done"


@pytest.mark.parametrize(("awaited", "ending"), [("first", "done"), ("another", "abandoned")])
def test_an_old_wish_is_dropped_unless_someone_awaits_it(begun, awaited, ending):
    prefetcher, download = begun
    with prefetcher.awaiting(awaited):
        prefetcher.keep_only([])
        download.go.set()
        assert download.ending.get(timeout=30) == ending


def test_closing_abandons_it(begun):
    prefetcher, download = begun
    with prefetcher.urgent_turn():
        download.go.set()
        prefetcher.close()
    assert download.ending.get(timeout=30) == "abandoned"
