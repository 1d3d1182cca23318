import shutil

import pytest

from ood_monitor.analysis.overview import overview_of
from ood_monitor.model.folder import Model
from ood_monitor.report.analysis_page import write_analysis_page

SCREENS = {
    "desk": {"viewport": {"width": 1200, "height": 900}},
    "phone": {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True},
}


@pytest.fixture(scope="session")
def model():
    return Model.load("cartpole")


@pytest.fixture(scope="module")
def tabs():
    """A browser's tab for each screen, offline. Opening one takes longer than most tests."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield {name: browser.new_page(offline=True, **screen) for name, screen in SCREENS.items()}


@pytest.fixture
def visit(tabs):
    """Open a page. Any error in it, or request from it, fails the test."""
    trouble = []
    listeners = {
        "pageerror": lambda error: trouble.append(error),
        "console": lambda message: trouble.append(message.text),
        "request": lambda request: request.is_navigation_request() or trouble.append(request),
    }
    watches = [(tab, *listener) for tab in tabs.values() for listener in listeners.items()]
    for tab, event, listener in watches:
        tab.on(event, listener)

    def go(path, screen="desk"):
        tabs[screen].mouse.move(0, 0)
        tabs[screen].goto(path.as_uri())
        return tabs[screen]

    yield go
    for tab, event, listener in watches:
        tab.remove_listener(event, listener)
    assert not trouble


@pytest.fixture
def report(model, visit, tmp_path):
    def open_report(*results, robots=(), screen="desk"):
        write_analysis_page(tmp_path / "report.html", model, overview_of(results, robots))
        return visit(tmp_path / "report.html", screen)

    return open_report
