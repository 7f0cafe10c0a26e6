import io
import json
import subprocess
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import butter, sosfilt
from sklearn.base import clone
from test_estimators import command

import spdrmlr


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    program = tmp_path_factory.mktemp("dump") / "dump"
    subprocess.run(["go", "build", "-o", program, "./testdata/dump"], cwd=Path(__file__).parents[2], check=True)
    return lambda *arguments: json.loads(subprocess.run([program, *arguments], capture_output=True, check=True).stdout)


def assert_read_as_by_mne(ours, path, **options):
    raw = mne.io.read_raw(path, verbose="error", **options)
    plain = [name.removeprefix("EEG ").replace("-Ref", "").rstrip(".") for name in raw.ch_names]
    expected = raw.get_data([plain.index(name) for name in ours["Channels"]])
    assert ours["Rate"] == raw.info["sfreq"]
    assert_allclose(np.array(ours["Samples"]) * {"V": 1, "µV": 1e-6}[ours["Unit"]], expected, rtol=1e-7, atol=1e-15, err_msg=str(path))

    events = [(name, onset) for name, onset in zip(raw.annotations.description, raw.annotations.onset, strict=True)]
    if "stim" in raw.get_channel_types():
        found = mne.find_events(raw, consecutive=True, shortest_event=1, mask=0xFFFF, verbose="error")
        events += [(str(code), sample / ours["Rate"]) for sample, _, code in found]
    elif not events and any("a trigger" in reason for reason in ours["LeftOut"] or ()):
        return  # A generator's square wave is a trigger to us, and MNE knows one only by its name.
    events = sorted(event for event in events if not event[0].startswith("New Segment"))
    within = sorted((event["Name"], event["Time"]) for event in ours["Events"] or () if event["Time"] < raw.times[-1])
    assert [name for name, _ in within] == [name for name, _ in events], path
    assert_allclose([time for _, time in within], [time for _, time in events], atol=1e-6)


def test_files_of_real_devices_are_read_as_mne_reads_them(dump, real_data):
    picks = {"test_uneven_samp.edf": "3Hz +5/-5 V", "test_generator.bdf": "sine 5Hz"}
    paths = [path for pattern in ("formats/*/*.[eb]df", "formats/*/*.vhdr", "recordings/*/*.edf") for path in real_data.glob(pattern)]
    assert len(paths) > 15
    for path in paths:
        trigger = {"stim_channel": "DIG DTRIG"} if path.name == "test_edf_stim_channel.edf" else {}
        ours = dump(path, *([picks[path.name]] if path.name in picks else []))
        if path.name == "test_uneven_samp.edf":  # Its other channel is a square wave, which we take for a trigger and MNE does not.
            assert len(ours["Events"]) == 22
            ours["Events"] = None
        assert_read_as_by_mne(ours, path, **trigger)


@pytest.mark.parametrize("name", ["run.edf", "run.bdf", "run.vhdr"])
def test_what_mne_exports(dump, runs, tmp_path, name):
    runs[0].export(tmp_path / name, verbose="error")
    assert_read_as_by_mne(dump(tmp_path / name), tmp_path / name)


def test_raw_gives_the_model_of_scipys_filter_and_of_the_command(runs, cutting, quick, tmp_path):
    def trials(raw):
        samples = raw.get_data()
        filtered = sosfilt(butter(4, (8, 30), "bandpass", fs=100, output="sos"), samples - samples[:, :1])
        return np.stack([filtered[:, 125 + 200 * k :][:, :100] for k in range(20)])

    got = cutting.fit(runs[:2]).predict_proba(runs[2])
    by_hand = clone(cutting).set_params(events=None, window=None, band=None)
    by_hand.fit(np.concatenate([trials(raw) for raw in runs[:2]]), ["left", "right"] * 20)
    assert_allclose(got, by_hand.predict_proba(trials(runs[2])), atol=1e-6)
    assert list(cutting.classes_) == ["left", "right"]
    assert cutting.score(runs[2]) == 1

    cutting.save(tmp_path / "model")
    runs[2].export(tmp_path / "new.vhdr", verbose="error")  # in µV, where the model's unit is V
    answers = pd.read_csv(io.StringIO(command("predict", tmp_path / "model", tmp_path / "new.vhdr", "--events", "Comment/T1,Comment/T2")))
    assert_allclose(answers[["left", "right"]], got, atol=1e-5)
    with pytest.raises(ValueError, match="200 Hz, but the model's is 100 Hz"):
        cutting.predict(runs[2].copy().resample(200, verbose=False))


def test_events_as_mne_gives_them(runs, cutting):
    expected = cutting.fit(runs[0]).predict_proba(runs[1].copy().crop(2.5))
    events = [mne.events_from_annotations(raw, verbose=False)[0] for raw in runs]
    bare = [raw.copy().set_annotations(None) for raw in runs]
    cutting.set_params(events={"left": 1, "right": 2}).fit(bare[0], events[0])
    assert_allclose(cutting.predict_proba((bare[1].crop(2.5), events[1][1:])), expected)
    with pytest.raises(ValueError, match=r"(?s)events=.*T1 \(10\), T2 \(10\)"):
        spdrmlr.SPDClassifier().fit(runs[0])
    with pytest.raises(ValueError, match="one label for each Raw"):
        cutting.fit(runs[0], [0, 1] * 10)


def test_bad_spans_are_left_out_and_recordings_are_groups(runs, cutting):
    marked = runs[0].copy()
    marked.annotations.append(3.5, 0.1, "BAD_blink")
    with pytest.warns(spdrmlr.SPDWarning, match="1 of 60 windows are left out"):
        result = spdrmlr.cross_validate(cutting.set_params(band=[(4, 8), (8, 30)]), [marked, *runs[1:]], folds="groups")
    assert list(result.groups["count"]) == [19, 20, 20]
    assert list(spdrmlr.cross_validate(cutting, runs, groups=["a", "b", "a"], folds="groups").groups.index) == ["a", "b"]


def test_fif_with_its_events(real_data, quick):
    folder = real_data / "recordings" / "ssvep_exo"
    first, second = [
        (mne.io.read_raw(folder / f"run{k}_raw.fif", verbose="error"), mne.read_events(folder / f"run{k}-eve.fif")) for k in (1, 2)
    ]
    quick.set_params(events={1: "rest", 2: "13", 4: "17", 3: "21"}, window=(2, 5), band=[(12, 14), (16, 18), (20, 22)])
    assert quick.fit(first).score(second) > 0.7


def test_a_missing_channel_says_how_to_do_without(runs, cutting):
    with pytest.raises(ValueError, match="drop_channels.*Cz"):
        cutting.fit(runs[:2]).predict(runs[2].copy().drop_channels(["Cz"]))
