"""When a run ends, and how its weights are held."""

import pytest
from tf_optzoo_migration.verify.comparison import compare
from tf_optzoo_migration.verify.recorder import generators

from ..recording import FED, record


@pytest.mark.slow
def test_an_endless_original_is_cut_and_its_port_stops_at_the_same_update(tmp_path):
    program = FED.format(0.1, [1.0]).replace("for _ in range(3)", "while True")
    old = record(program, tmp_path / "old.npz", "--seconds", "1")
    new = record(program, tmp_path / "new.npz", "--start", tmp_path / "old.npz")
    assert len(old["later"]) == len(new["later"]) > 0
    # The weight is 0.8 ** 3 from the fourth update on, and each step would take a fifth of it.
    assert old["later"][-1] == pytest.approx([0.512**2, 0, 0.1024**2, 0.512**2], rel=1e-5)
    assert "since the time was up" in compare(old, new, 1e-3).lines[-1]


def test_a_generator_gives_the_same_batches_however_far_it_was_read():
    source = iter(range(100))
    ahead, again = (generators.cycled(source, 3) for _ in range(2))
    assert [next(ahead) for _ in range(5)] == [0, 1, 2, 0, 1]
    assert [next(again) for _ in range(2)] == [0, 1]
    assert list(generators.cycled(iter("ab"), 3)) == ["a", "b"]


@pytest.mark.slow
def test_a_long_pause_after_the_first_update_does_not_end_the_run(tmp_path):
    # Such as a slow evaluation. The clock leaps past --seconds and the limit on idling.
    pause = (
        "        time.time = lambda earlier=time.time: earlier() + 100\n        time.sleep(1.5)\n"
    )
    program = "import time\n" + FED.format(0.1, [1.0]) + pause
    assert len(record(program, tmp_path / "old.npz", "--seconds", "1")["updates"]) == 3


@pytest.mark.slow
def test_the_verdict_on_one_update_counts_in_the_singular(tmp_path):
    program = FED.format(0.1, [1.0]).replace("range(3)", "range(1)")
    old = record(program, tmp_path / "old.npz")
    new = record(program, tmp_path / "new.npz", "--start", tmp_path / "old.npz")
    assert ": 1 update, 1 loss, 1 gradient, " in compare(old, new, 1e-3).lines[-1]
