"""The plug-in's library, as `cargo test` has built it, in two hosts that load it from the disk."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pedalboard
import pytest
from conftest import COMMAND, RATE, ROOT, command, error_db

RACK = "knob drive=30%; hp: highpass 80Hz; saturate $drive(0dB..24dB); chorus; reverb; limiter"


@pytest.fixture(autouse=True)
def installed(own_folder, monkeypatch):
    Path("racks").mkdir()
    Path("racks/voice.rack").write_text(RACK)
    Path("racks/broken.rack").write_text("gian")
    built = {"BATON_BUILT": str(Path(COMMAND).parent / "deps")}
    subprocess.run([ROOT / "scripts/plugin", "out"], env=os.environ | built, check=True)
    monkeypatch.setenv("BATON_RACKS", "racks")
    monkeypatch.setenv("CLAP_PATH", "out")


def test_pedalboard_loads_the_vst3_and_gives_renders_samples(audio):
    path = os.path.abspath("out/baton.vst3")
    assert pedalboard.VST3Plugin.get_plugin_names_for_file(path) == ["broken", "voice"]
    plugin = pedalboard.load_plugin(path, plugin_name="voice")
    for channels in audio, audio[:1]:
        wanted = command(channels, RACK, "--tail", "none")
        assert error_db(plugin(channels, RATE), wanted) < -120
    plugin.drive, plugin.hp_bypass = 75, True
    wanted = command(audio, RACK, "--tail", "none", "--set", "drive=75%", "--set", "hp.bypass=on")
    assert error_db(plugin(audio, RATE, buffer_size=333), wanted) < -120

    reopened = pedalboard.load_plugin(path, plugin_name="voice")
    reopened.raw_state = plugin.raw_state
    assert error_db(reopened(audio, RATE), wanted) < -120
    assert not np.any(pedalboard.load_plugin(path, plugin_name="broken")(audio, RATE))


def test_the_command_hosts_the_clap_and_gives_its_own_samples(audio):
    hosted = command(audio, "plugin baton.rack.voice drive=75%", "--tail", "none")
    assert error_db(hosted, command(audio, RACK, "--tail", "none", "--set", "drive=75%")) < -120
