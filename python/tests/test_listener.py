import logging
import signal
import threading

import pytest

import onnxsplit
from support import contents, python


def test_warnings_and_details_go_to_logging(caplog, capfd):
    caplog.set_level(logging.DEBUG, "onnxsplit")
    onnxsplit.split("model.onnx", assignments={"layers.0": 0, "layers.1": 1, "100%s\x1b[2J": 1})

    warnings = [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]
    assert len(warnings) == 1
    assert r"'100%s\x1b[2J'" in warnings[0]
    assert any(record.levelno == logging.DEBUG for record in caplog.records)
    assert capfd.readouterr() == ("", "")


def test_progress_rises_to_its_total():
    calls = []
    onnxsplit.split("model.onnx", num_splits=4, progress=lambda done, total: calls.append((done, total)))
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[-1][1] > 300_000


def test_what_a_callback_raises_comes_out_and_leaves_the_earlier_result(shards):
    before = contents(shards)
    with pytest.raises(ZeroDivisionError):
        onnxsplit.split("model.onnx", shards, num_splits=2, progress=lambda done, total: 1 / 0)
    assert contents(shards) == before


@pytest.fixture
def ctrl_c():
    """A shell starts a job in the background with SIGINT ignored, and its children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_while_writing_leaves_the_earlier_result(shards, ctrl_c):
    before = contents(shards)
    with pytest.raises(KeyboardInterrupt):
        onnxsplit.split("model.onnx", shards, num_splits=2, progress=lambda *_: signal.raise_signal(signal.SIGINT))
    assert contents(shards) == before


def test_ctrl_c_stops_a_split_that_has_no_callback(shards, ctrl_c):
    """The signal comes from a thread that can run only while the library has let go of the GIL."""
    before = contents(shards)
    done = python(
        """if True:
        import signal, sys, threading, onnxsplit
        from onnxsplit import _core

        sys.setswitchinterval(1000)
        inside = threading.Event()
        threading.Thread(target=lambda: (inside.wait(), signal.raise_signal(signal.SIGINT))).start()
        native = _core._library.onnxsplit_next
        _core._library.onnxsplit_next = lambda *arguments: (inside.set(), native(*arguments))[1]
        onnxsplit.split("model.onnx", "shards", num_splits=2)
        """,
        check=False,
    )
    assert done.stderr.endswith("KeyboardInterrupt\n")
    assert contents(shards) == before


def test_splits_run_side_by_side_in_threads():
    both_writing = threading.Barrier(2, timeout=60)

    def split(folder):
        waited = []
        onnxsplit.split(
            "model.onnx", folder, num_splits=2, progress=lambda *_: waited or waited.append(both_writing.wait())
        )

    threads = [threading.Thread(target=split, args=[folder]) for folder in ("a", "b")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert contents("a") == contents("b")
