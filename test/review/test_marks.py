from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.results import made_up_stop

from ood_monitor.analysis.stretches import Stretch
from ood_monitor.errors import MonitorError
from ood_monitor.recordings.sources import find_recordings
from ood_monitor.review.marks import Mark, Names, change_marks, mark_of, read_marks

TYPED = "- {recording: day1@5, mark: fault, start: 3.2, end: 5.0, note: dropped the cube}\n"
MARK = Mark(recording="day1@5", mark="fault", start=3.2, end=5, note="dropped the cube")
FINE = Mark(recording="a: b #1", mark="fine", note="- {x}\n'é'")


@pytest.fixture
def file(tmp_path):
    return tmp_path / "marks.yaml"


@pytest.mark.parametrize(
    "text",
    [
        TYPED,
        TYPED[2:],
        TYPED.strip(),
        f"\ufeff# Monday\r\n\r\n{TYPED.strip()}\r\n",
        f"marks:\n  {TYPED}",
        TYPED.replace("mark: fault", "Mark: FAULT").replace("3.2", "3.2 s"),
        "- recording: day1@5\n  mark: fault\n  start: 3.2\n  end: 5\n  note: dropped the cube\n",
    ],
)
def test_a_typed_file_reads_like_a_clean_one_and_can_be_added_to(file, text):
    file.write_text(text)
    assert read_marks(file) == [MARK]
    change_marks(file, lambda marks: [*marks, FINE])
    assert read_marks(file) == [MARK, FINE]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fault", "bad", "mark 1: `mark`: Input should be 'fault' or 'fine'"),
        ("start", "from", "unknown key `from`"),
        ("3.2", "3,2", "decimal point"),
        ("3.2", "7", "`start` must be before `end`"),
        ("3.2", "nan", "`start`"),
        ("}", "", "line"),
    ],
)
def test_a_mistake_is_named_and_the_file_is_left_alone(file, old, new, message):
    file.write_text(text := TYPED.replace(old, new))
    with pytest.raises(MonitorError, match=message):
        change_marks(file, lambda marks: [FINE])
    assert file.read_text() == text


def test_comments_outlive_a_change(file):
    file.write_text(
        f"# Monday\n- {{recording: a, mark: fine}}\n# after lunch\n{TYPED[:-1]} # ask\n"
    )
    change_marks(file, lambda marks: marks[1:])
    assert file.read_text() == f"# Monday\n# after lunch\n{TYPED[:-1]} # ask\n"


def test_writers_at_once_lose_no_mark(file):
    marks = [Mark(recording=f"run_{n}", mark="fine") for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda mark: change_marks(file, lambda old: [*old, mark]), marks))
    assert set(read_marks(file)) == set(marks)


def test_a_stretch_is_fine_only_if_all_of_it_is_and_a_fault_if_any_is():
    stretch = Stretch([made_up_stop(4), made_up_stop(7)], 7)
    early, whole = MARK.model_copy(update={"mark": "fine"}), FINE
    found = [mark_of(stretch, marks) for marks in ([], [early], [whole], [whole, MARK])]
    assert found == [None, None, whole, MARK]


def test_a_name_means_one_thing_or_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("day1/run_1", "day1/run_2", "day2/run_1", "day3/run_1"):
        (path := Path(f"shadow/{name}.npz")).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    names = Names(find_recordings(["shadow/day1", "shadow/day2"]), Path("marks.yaml"))
    second = ["shadow/day1/run_2.npz"]
    for name in ("run_2.npz", "day1@2", "shadow/day1/@02", f"{tmp_path}/{second[0]}"):
        assert names.find(name) == second
    assert (len(names.find("day1")), names.find("day3/run_1.npz")) == (2, [])
    for name, message in {"run_1.npz": "may be", "dya1": "no rec", "day1@7": "no rec"}.items():
        with pytest.raises(MonitorError, match=message):
            names.find(name)
