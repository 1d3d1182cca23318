import shlex

from support.pages import cut_off

from ood_monitor.model.summary import describe
from ood_monitor.report.model_page import write_model_page


def test_it_gives_whole_commands_in_which_a_name_stays_text(model, visit, tmp_path):
    folder = tmp_path / "my <i> model; $(x)"
    write_model_page(folder / "report.html", model)
    page = visit(folder / "report.html", "phone")
    words = shlex.split(page.get_by_text("ood-monitor calibrate").first.inner_text())
    assert words[2] == words[words.index("-o") + 1] == str(folder)
    assert describe(model)[0].replace("`", "") in page.inner_text("#summary")
    assert not cut_off(page)
