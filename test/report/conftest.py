import pytest
from support.pages import chromium, visit  # noqa: F401

from ood_monitor.analysis.overview import overview_of
from ood_monitor.model.folder import Model
from ood_monitor.report.analysis_page import write_analysis_page


@pytest.fixture(scope="session")
def model():
    return Model.load("cartpole")


@pytest.fixture
def report(model, visit, tmp_path):  # noqa: F811
    def open_report(*results, robots=(), screen="desk"):
        write_analysis_page(tmp_path / "report.html", model, overview_of(results, robots))
        return visit(tmp_path / "report.html", screen)

    return open_report
