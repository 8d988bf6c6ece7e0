"""Threads, signals, forks, the examples and the manual."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import RATE, ROOT, noise, save
from numpy.testing import assert_array_equal

import baton_audio as baton
from baton_audio import Rack

RACK = Rack("g: gain; chorus; reverb 0.2s; limiter peak=true")
# Hours of work, so a call that does not stop is ended by the time-out.
ENDLESS = """
import numpy, baton_audio as baton, threading, time
rack, audio = baton.Rack("repeat 300 { saturate }"), numpy.broadcast_to(0.1, 1 << 30)
threading.Timer(0.3, lambda: print("another thread ran", flush=True)).start()
"""


def python(*words):
    return subprocess.run(
        [sys.executable, *map(str, words)], capture_output=True, text=True, timeout=300
    )


@pytest.mark.parametrize(
    "call",
    [
        "rack(audio, 48_000)",
        "rack(audio, 48_000, normalize='-1dB')",
        "rack.batch([audio] * 3, 48_000, jobs=2)",
        "rack.stream(48_000, 1).process(audio)",
        "baton.write('out.flac', numpy.broadcast_to(0.1, 1 << 50), 48_000, reverse=True)",
    ],
)
def test_a_long_call_lets_threads_run_and_answers_ctrl_c(call):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    default = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen([sys.executable, "-c", default + ENDLESS + call], **pipes) as child:
        limit = threading.Timer(60, child.kill)
        limit.start()
        assert child.stdout.readline() == "another thread ran\n"
        child.send_signal(signal.SIGINT)
        errors = child.stderr.read()
        limit.cancel()
    assert errors.endswith("KeyboardInterrupt\n")
    assert os.listdir() == []


def render(db):
    return RACK.batch([noise(2, 5000)] * 2, RATE, set={"g.db": db}, jobs=2)[1]


def test_threads_share_a_rack():
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(
            *(np.hstack(list(each(render, range(-16, 0)))) for each in (pool.map, map))
        )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_fork_works_while_another_thread_renders():
    wanted, is_done = render(-3), threading.Event()

    def keep_busy():
        while not is_done.is_set():
            RACK(noise(2, 5000), RATE)

    with ThreadPoolExecutor() as pool:
        pool.submit(keep_busy)
        try:
            with multiprocessing.get_context("fork").Pool(8) as children:
                for got in children.map_async(render, [-3] * 16, 1).get(timeout=120):
                    assert_array_equal(got, wanted)
        finally:
            is_done.set()


def test_python_may_end_while_a_daemon_renders():
    start = "threading.Thread(target=rack, args=(audio, 48_000), daemon=True).start()"
    done = python("-c", ENDLESS + start)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_dask_example_renders_a_folder(audio):
    Path("in/deep").mkdir(parents=True)
    Path("a.rack").write_text("highpass 80; limiter")
    Path("in/broken.wav").write_text("RIFF")
    for name in ["a.wav", "deep/a.wav"]:
        save(f"in/{name}", audio)
    done = python(ROOT / "host/python/examples/render_folder.py", "a.rack", "in", "out")
    assert (done.returncode, done.stdout) == (1, "2 of 3 files are rendered\n"), done.stderr
    assert "broken.wav" in done.stderr
    for name in ["a.wav.flac", "deep/a.wav.flac"]:
        assert np.abs(baton.read(f"out/{name}")[0] - Rack.open("a.rack")(audio, RATE)).max() < 1e-6


def test_the_training_example_is_the_same_for_any_number_of_workers():
    for n in range(6):
        save(f"{n}.wav", noise(2, 30_000 * (n + 1), n))
    one, three = (python(ROOT / "host/python/examples/training_data.py", ".", n) for n in (1, 3))
    assert one.stdout == three.stdout, three.stderr
    lines = one.stdout.splitlines()
    assert lines[0].startswith("0 (4, 32000)") and len({line[-16:] for line in lines}) == 4


@pytest.mark.parametrize("page", ["docs/python.md", "README.md"])
def test_the_manual_runs(page):
    save("in.wav", noise(2, RATE))
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text())
    assert blocks
    exec("\n".join(blocks), {})
