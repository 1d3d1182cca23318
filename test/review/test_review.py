import json
from http.client import HTTPConnection
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect
from support.carts import save_npz
from support.cli import refusal
from support.pages import cut_off
from support.plants import cart
from support.results import made_up_result, made_up_stop, made_up_summary, made_up_warning
from support.reviews import reviewing

from ood_monitor.recordings.sources import find_recordings
from ood_monitor.review.marks import read_marks
from ood_monitor.review.server import Server
from ood_monitor.review.session import Session

MODEL, FILE = Path(__file__).resolve().parents[1] / "data/format-2/model", Path("marks.yaml")
expect.set_options(timeout=60_000)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("day1").mkdir()
    for n, gain in enumerate([1, 0.1, 1]):
        save_npz(Path(f"day1/run_{n}.npz"), cart(400, 20 + n, at=200, gain=(gain, 1)))


@pytest.fixture
def server(stored_2):
    """Three made-up results: a warning, a degraded stop, and a critical one."""
    results = [
        made_up_result("day1/run_0.npz", 20, warnings=[made_up_warning(1, 2)]),
        made_up_result(
            "day1/run_1.npz", 20, stops=[made_up_stop(5)], summary=made_up_summary(0, 3)
        ),
        made_up_result("day1/run_2.npz", 20, stops=[made_up_stop(9, severity="critical")]),
    ]
    session = Session(stored_2, list(zip(find_recordings(["day1"]), results, strict=True)), FILE)
    with Server(session, 0, next="calibrate", errors=[]) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def saved():
    return [(mark.recording, mark.mark, mark.start, mark.note) for mark in read_marks(FILE)]


def test_one_key_marks_the_worst_and_a_reload_or_a_second_tab_loses_nothing(server, visit):
    first, second = visit(server.url), visit(server.url + "#2", "phone")
    expect(first.locator("#list .badge")).to_have_text(["critical", "degraded", "warning"])
    first.get_by_label("Note").fill("box on the track")
    first.reload()
    first.keyboard.press("x")
    expect(first.locator("#item h2")).to_have_text("day1/run_1.npz")
    expect(first.locator("#list .badge").first).to_have_text("fault")
    second.get_by_role("button", name="Fine").tap()
    for tab in (second, first):
        expect(tab.locator("#list .badge")).to_have_text(["fault", "fine", "warning"])
    assert saved() == [
        ("day1/run_2.npz", "fault", 8.5, "box on the track"),
        ("day1/run_1.npz", "fine", 4.5, ""),
    ]
    assert not cut_off(second)
    first.keyboard.press("u")
    expect(first.locator("h1")).to_have_text("1 of 3 marked; 1 stop left")
    assert len(saved()) == 1


def test_recordings_are_ranked_and_a_typed_mark_is_shown_and_kept(server, visit):
    FILE.write_text("# typed\n- {recording: day1@1, mark: fault}\n")
    page = visit(server.url + "#2")
    expect(page.locator("#list .badge").nth(1)).to_have_text("fault")
    page.keyboard.press("o")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. All of day1@1 is marked fault")
    page.get_by_text("most unusual first").click()
    expect(page.locator("#list a").first).to_contain_text("1. day1/run_1.npz")
    page.keyboard.press("o")
    expect(page.locator("#list .badge")).to_have_text(["fine"])
    assert FILE.read_text() == "# typed\n- {recording: day1@1, mark: fine}\n"


@pytest.mark.parametrize(
    ("headers", "key", "status"),
    [
        ({}, "", 200),
        ({}, "of-an-earlier-review", 409),
        ({"Host": "other.test"}, "", 403),
        ({"Host": "localhost.other.test"}, "", 403),
        ({"Origin": "http://other.test"}, "", 403),
        ({"Origin": "http://127.0.0.1"}, "", 403),
        ({"Sec-Fetch-Site": "cross-site"}, "", 403),
    ],
)
def test_only_its_own_page_may_mark(server, headers, key, status):
    assert server.server_address[0] == "127.0.0.1"
    link = HTTPConnection(*server.server_address)
    link.request("POST", f"/{key or server.key}/marks/0", json.dumps({"mark": "fine"}), headers)
    assert (link.getresponse().status, FILE.exists()) == (status, status == 200)


def test_a_crash_loses_no_mark_and_the_page_says_what_it_could_not_save(visit):
    with reviewing(MODEL, "day1") as (url, process):
        page = visit(url)
        expect(page.locator("#item h2")).to_have_text("day1/run_1.npz")
        expect(page.locator("#item .key", has_text="command").first).to_be_visible()
        page.keyboard.press("x")
        expect(page.locator("#list .badge").first).to_have_text("fault")
        process.kill()
        process.wait()
    page.keyboard.press("o")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    assert [mark[:2] for mark in saved()] == [("day1/run_1.npz", "fault")]


def test_bad_input_is_refused_before_a_page_opens():
    assert "none.npz: no such file" in refusal("review", MODEL, "none.npz")
    FILE.write_text("- {recording: dya1, mark: fault}")
    assert "no recording `dya1`" in refusal("review", MODEL, "day1")
