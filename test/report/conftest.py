import shutil

import pytest

from ood_monitor.model.folder import Model


@pytest.fixture(scope="session")
def model():
    return Model.load("cartpole")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a page offline. Any error in it, or request from it, fails the test."""
    page, trouble = browser.new_page(offline=True, viewport={"width": 1200, "height": 900}), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or trouble.append(request))

    def go(path):
        page.goto(path.as_uri())
        return page

    yield go
    page.close()
    assert not trouble
