import io

import numpy as np
import polars as pl
import pytest

START_MS = 1_805_004_000_000  # 2027-03-14T06:00Z
BOUTS = [(0, 20, "lying"), (20, 50, "walking"), (50, 60, "lying"), (60, 100, "walking")]


def clock(seconds):
    return f"2027-03-14 06:{seconds // 60:02}:{seconds % 60:02}"


@pytest.fixture
def samples(save):
    """Two minutes of one sow, who moves in the walking bouts."""
    seconds = np.arange(480) / 4
    walking = ((seconds >= 20) & (seconds < 50)) | ((seconds >= 60) & (seconds < 100))
    x = np.random.default_rng(0).normal(0, np.where(walking, 0.3, 0.01))
    rows = (f"{START_MS + 250 * row},{value:.3f},0,1\n" for row, value in enumerate(x))
    return save("time,x,y,z\n" + "".join(rows), "sow1.csv")


def labels_of(result):
    return pl.read_csv(io.StringIO(result.stdout))["label"].to_list()


EXPECTED = [label for start, end, label in BOUTS for _ in range(4 * (end - start))]
EVENTS = [
    (time, label, status) for a, b, label in BOUTS for time, status in ((a, "START"), (b, "STOP"))
]
FORMS = {
    "intervals": "animal,start,end,label\n"
    + "".join(f"SOW1,{clock(a)},{clock(b)},{label}\n" for a, b, label in BOUTS),
    "intervals in a spreadsheet's days": "start,end,label\n"
    + "".join(f"{46460.25 + a / 86400},{46460.25 + b / 86400},{label}\n" for a, b, label in BOUTS),
    "BORIS, aggregated": "Observation id,Observation date,Start time,Stop time,Subject,Behavior,"
    "Behavior type,Start (s),Stop (s),Duration (s)\n"
    + "".join(
        f"o1,{clock(0)},2000-01-01,2000-01-01,No focal subject,{label},STATE,{a}.000,{b}.000,1\n"
        for a, b, label in BOUTS
    )
    + f"o1,{clock(0)},2000-01-01,2000-01-01,No focal subject,grunt,POINT,5.000,5.000,NA\n",
    "BORIS, events": "Observation id\tObservation date\tTime offset (s)\tSubject\tBehavior\t"
    "Behavior type\tTime\n"
    + "".join(
        f"o1\t{clock(0)}.000\t0\tsow1\t{label}\t{mark}\t{t}.000\n" for t, label, mark in EVENTS
    ),
    "BORIS, events under a heading": "Observation id,o1,,,\n,,,,\n"
    f"Observation date,{clock(0)},,,\n,,,,\nTime offset (s),0.0,,,\n,,,,\n"
    "Time,Media file path,Subject,Behavior,Status\n"
    + "".join(f"{time}.000,pen.mp4,,{label},{mark}\n" for time, label, mark in EVENTS),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_labels_gives_the_same_samples(byre, samples, save, form):
    result = byre("label", samples, save(FORMS[form]))
    assert labels_of(result) == EXPECTED
    assert "80 samples (20 s) unlabelled, 0 samples" in result.stderr
    assert "warning" not in result.stderr


def test_time_with_two_different_labels_is_left_out_and_counted(byre, samples, save):
    extra = f"sow1,{clock(15)},{clock(25)},lying\nsow2,{clock(0)},{clock(9)},lying\n"
    result = byre("label", samples, save(FORMS["intervals"] + extra))
    assert labels_of(result) == EXPECTED[:80] + EXPECTED[100:]
    assert (
        "20 samples (5 s) conflicting" in result.stderr and "no samples for sow2" in result.stderr
    )


def test_a_clock_offset_is_noticed_drawn_and_put_right(byre, samples, save, tmp_path):
    late = save(FORMS["BORIS, events"]), "--video-start", clock(7)
    result = byre("label", samples, *late, "--plot", plot := tmp_path / "fit.svg")
    assert "--offset -7;" in result.stderr and "best at -7 s" in plot.read_text()
    assert labels_of(byre("label", samples, *late, "--offset", -7)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            FORMS["intervals"].replace("2027", "2026"),
            "no label meets a sample; the labels run from",
        ),
        (FORMS["intervals"].replace("SOW1", "sow2"), "labels are of sow2 but the samples of sow1"),
        (f"start,end,label\n{clock(9)},{clock(1)},lying\n", "line 2: end"),
        ("start,end,label\n0,9.5,lying\n", "--video-start"),
        (FORMS["BORIS, events"].rpartition("o1")[0], "line 8: Behavior 'walking' starts but"),
    ],
    ids=range(5),
)
def test_labels_that_do_not_fit_are_refused_with_the_cause(byre, samples, save, text, cause):
    assert cause in byre("label", samples, save(text), fails=True).stderr


def test_the_samples_are_not_overwritten(byre, samples, save):
    result = byre("label", samples, save(FORMS["intervals"]), "--out", samples, fails=True)
    assert "would replace the input" in result.stderr
