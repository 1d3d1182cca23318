import os
from pathlib import Path

import pytest
from support.cli import cli, refusal
from support.plants import CART, cart

from ood_monitor.recordings.mcap_writer import write_gym_bag

ANALYZE = "analyze model run.npz"
TABLE = "t,speed,cmd\n" + "".join(f"{i / 10},{i % 7 - 3},{i % 5}\n" for i in range(300))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "command",
    [
        *(f"{ANALYZE} {option}" for option in ("--scores", "--html", "--bag")),
        "init log.csv -o",
        "train run.npz -o",
        "calibrate model run.npz -o",
        "record cartpole --steps 5 -o",
    ],
)
def test_a_path_that_cannot_be_written_is_refused_before_any_work(folder, command):
    if command.startswith("record"):
        pytest.importorskip("gymnasium")
    Path("log.csv").write_text(TABLE)
    os.mkfifo("pipe")
    Path("link").symlink_to("elsewhere")
    before = contents(folder)
    for path in ("pipe", "link", ".", "log.csv/out", "x" * 300):
        assert refusal(*command.split(), path).startswith("error: ")  # no progress came first
    assert contents(folder) == before
    assert (Path("pipe").is_fifo(), Path("link").is_symlink()) == (True, True)


def test_an_option_that_swallows_a_recording_does_not_replace_it(folder):
    Path("log.csv").write_text(TABLE)
    Path("other.csv").write_text(TABLE)
    for bag in ("bag", "bag.mcap"):
        write_gym_bag(Path(bag), cart(5, 0), *CART[:2], False, CART[2])
    before = contents(folder)
    for words in (
        *(f"{ANALYZE} --scores {path}" for path in ("log.csv", "bag.mcap")),
        *(f"{ANALYZE} --html {path}" for path in ("log.csv", "bag.mcap")),
        *(f"{ANALYZE} --bag {path}" for path in ("bag", "bag.mcap")),
        "init log.csv -o other.csv",
    ):
        assert "would replace a recording" in refusal(*words.split())
    assert "would change a model" in refusal("init", "log.csv", "-o", "model/robot.yaml")
    assert "inside the bag" in refusal(*f"{ANALYZE} --bag out --html out/page.html".split())
    assert contents(folder) == before


@pytest.mark.parametrize("bag", ["--bag out", "--bag out.mcap", "run.npz --bag out"])
def test_earlier_outputs_are_replaced(folder, bag):
    for _ in range(2):
        outcome = cli(*f"{ANALYZE} {bag} --end 1 --scores out.csv --html out.html".split())
        assert outcome.status == 0, outcome


def test_init_keeps_every_earlier_description(folder):
    Path("log.csv").write_text(TABLE)
    Path("robot.yaml").write_text("mine")
    assert [cli("init", "log.csv", "--rate", rate).status for rate in (10, 5)] == [0, 0]
    assert Path("robot.yaml.bak").read_text() == "mine"
    assert "rate: 10" in Path("robot.yaml.bak1").read_text()
    assert "--rate must be above 0" in refusal("init", "log.csv", "--rate", 0)
