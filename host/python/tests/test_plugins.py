import multiprocessing
import pickle

import numpy as np
import pytest
from conftest import RATE, command, noise

import baton_audio as baton

CLAP = "com.zamaudio.ZamComp"
DELAY = 'plugin "http://plugin.org.uk/swh-plugins/delay_n" max_delay=1 delay_time=0.1'


def test_a_plug_in_gives_the_commands_samples(audio):
    stage = baton.Plugin(CLAP, threshold=-30, sidechain=False, makeup={0: 0, 0.5: 6}, label="c")
    rack = pickle.loads(pickle.dumps(baton.Rack([stage, DELAY])))
    text = f"plugin {CLAP} threshold=-30 ratio=9 makeup=ramp(0s: 0, 0.5s: 6); {DELAY}"
    assert np.array_equal(rack(audio, RATE, set={"c.ratio": 9}), command(audio, text))


def test_a_wrong_id_or_parameter_is_a_rack_error():
    with pytest.raises(baton.RackError, match="did you mean `threshold`"):
        baton.Rack(baton.Plugin(CLAP, thresold=-30))
    with pytest.raises(ValueError, match="letters, digits"):
        baton.Plugin(CLAP, **{"ratio=2; gain db": 40})
    with pytest.raises(baton.RackError, match="no plug-in has the id"):
        baton.Rack(baton.Plugin("org.example.nothing"))


def test_a_flushed_stream_has_forgotten_its_audio(audio):
    stream = baton.Rack(DELAY).stream(RATE, channels=2)
    first = stream.process(audio)
    stream.flush(tail="none")
    assert np.array_equal(stream.process(audio), first)


def compress(seed):
    return baton.Rack(baton.Plugin(CLAP, threshold=-30))(noise(1, 4800, seed), RATE, tail="none")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_runs_a_plug_in_that_its_parent_has_loaded():
    wanted = compress(1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(compress, [1]).get(timeout=60), wanted)
