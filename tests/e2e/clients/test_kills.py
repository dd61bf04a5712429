"""A seeded part of what `./dev clients kills` does."""
import pytest

from kills import WORKERS, Trial

# A JVM takes much longer to start than the others.
KILLS = {"java": 5}


@pytest.mark.parametrize("language", WORKERS)
def test_a_killed_checkout_charges_once(rig, language):
    rig.store_kind = "sqlite"
    counts = Trial(rig, language, seed=language).run(KILLS.get(language, 10))
    assert counts["charges"] == counts["orders"] >= 4
