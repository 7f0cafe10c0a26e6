"""The bridge, between this process and another, through the real library on the loopback."""

import io
import json
import os
import subprocess
import sys
import time
import uuid

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from test_estimators import command

PATIENCE = 60


@pytest.fixture(scope="module")
def lsl(tmp_path_factory):
    settings = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    settings.write_text(
        "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\nListenAddress = 127.0.0.1\nMachineAddresses = {127.0.0.1}\n"
        f"[lab]\nKnownPeers = {{127.0.0.1}}\nSessionID = {uuid.uuid4()}\n[log]\nlevel = -2\n"
    )
    os.environ["LSLAPICFG"] = str(settings)  # which the library reads once, and the bridge inherits
    import pylsl

    return pylsl


@pytest.fixture
def model(runs, cutting, tmp_path):
    cutting.fit(runs[:2]).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def bridge(model):
    started = []

    def start(*flags):
        arguments = [sys.executable, "-m", "spdrmlr.lsl", model, *flags]
        started.append(subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def amplifier(lsl, name, rate):
    """Its channels are in another order and unit than the model's, the first is scaled, and there is one more."""
    info = lsl.StreamInfo(name, "EEG", 5, rate, "double64", name)
    info.set_channel_labels(["Pz", "Cz", "C4", "C3", "AUX"])
    info.set_channel_units(["microvolts"] * 4 + ["g"])
    info.desc().child("channels").child("channel").append_child_value("scaling_factor", "0.1")
    return lsl.StreamOutlet(info)


def pull(inlet, count):
    samples, stamps = zip(*[inlet.pull_sample(timeout=PATIENCE) for _ in range(count)], strict=True)
    return list(samples), np.array(stamps)


def test_a_replayed_recording_gets_predicts_answers(lsl, bridge, model, runs, tmp_path):
    signals, markers = amplifier(lsl, "amplifier", 100), lsl.StreamOutlet(lsl.StreamInfo("cues", "Markers", 1, 0, "string", "cues"))
    assert "ready\n" in bridge("--every", "1", "--source", "amplifier", "--markers", "cues").stderr
    found = [lsl.resolve_byprop("name", name, timeout=PATIENCE)[0] for name in ("spdrmlr", "spdrmlr-values")]
    answers, values = map(lsl.StreamInlet, found)
    answers.open_stream(PATIENCE)
    values.open_stream(PATIENCE)

    samples, start = 1e6 * runs[2].get_data()[[3, 2, 1, 0, 0]].T * [10, 1, 1, 1, 1], lsl.local_clock()
    for first in range(0, 4200, 30):
        signals.push_chunk(samples[first : first + 30].tolist(), list(start + np.arange(first, first + 30) / 100))
        for onset in runs[2].annotations.onset[(runs[2].annotations.onset * 100 + 40) // 30 == first // 30]:  # which come late
            markers.push_sample([f"cue {onset:g}"], start + onset)
        time.sleep(0.005)
    lines, stamps = pull(answers, 42 + 20)
    got = pd.json_normalize([json.loads(line) for (line,) in lines])
    assert_allclose(pull(values, 42 + 20)[0], got[["probabilities.left", "probabilities.right", "outlier"]])
    assert_allclose(stamps - start, got["time"] - 0.01 * got["event"].isna(), atol=0.004)

    runs[2].export(tmp_path / "new.vhdr", verbose="error")
    for flags, rows in [(["--every", "1"], got["event"].isna()), (["--events", "Comment/T1,Comment/T2"], got["event"].notna())]:
        expected = pd.read_csv(io.StringIO(command("predict", model, tmp_path / "new.vhdr", *flags)))
        assert_allclose(got[rows][["time", "probabilities.left"]], expected[["time", "left"]], atol=1e-5)

    signals.push_chunk(samples[:200].tolist(), list(start + 42.5 + np.arange(200) / 100))  # after a pause
    after = [json.loads(line) for (line,) in pull(answers, 2)[0]]
    assert "gap" in after[0]["error"]
    assert (after[1]["time"], "label" in after[1]) == (44, True)

    signals.push_chunk(samples[:300].tolist(), list(start + 100 + np.arange(300) / 100))  # after an outage
    markers.push_sample(["in the outage"], start + 70)
    markers.push_sample(["after it"], start + 101)
    events = {answer["event"]: answer for (line,) in pull(answers, 6)[0] if "event" in (answer := json.loads(line))}
    assert "error" in events["in the outage"]
    assert_allclose(events["after it"]["probabilities"]["left"], expected["left"][0], atol=1e-5)


def test_another_rate_is_refused(lsl, bridge):
    signals = amplifier(lsl, "fast", 250)
    process = bridge("--every", "1", "--source", signals.get_info().name())
    assert "250 Hz, but the model's is 100 Hz" in process.stderr.read()
    assert process.wait() == 1
