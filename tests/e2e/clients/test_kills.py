"""A seeded part of what `./dev clients kills` does."""
import pytest

from kills import WORKERS, Point, Trial

# A JVM takes much longer to start than the others.
KILLS = {"java": 5}


@pytest.mark.parametrize("language", WORKERS)
def test_a_killed_checkout_charges_once(rig, language):
    rig.store_kind = "sqlite"
    counts = Trial(rig, language, seed=language).run(KILLS.get(language, 10))
    assert counts["charges"] == counts["orders"] >= 4


def test_all_languages_resume_each_other_s_checkouts(rig):
    """The provider tells a retry only by the step's key, and a finished step must be replayed."""
    rig.store_kind = "sqlite"
    trial = Trial(rig, "python", seed=0)
    # The others cannot read a result of C++, so it hands its checkout on inside the first step.
    for line, successor in (4, "node"), (4, "java"), (4, "cpp"), (2, "python"):
        order = trial.new_order("retry")
        assert trial.settle(order, Point(line, "counted")) == "killed"
        trial.language = successor
        assert trial.finish(order)
