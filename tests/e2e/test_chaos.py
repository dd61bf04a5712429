"""Short chaos runs, and proof that the checker notices what it is there to notice."""
import os
import runpy
import subprocess

import pytest

from rig import ROOT

CHAOS = ROOT / "tests/chaos"
history = runpy.run_path(str(CHAOS / "history.py"))


def chaos(*arguments, **variables):
    return subprocess.run([CHAOS / "run", "--requests=2000", "--seed=1", *arguments], text=True,
                          capture_output=True, timeout=600, env=os.environ | variables)


@pytest.mark.parametrize("store, faults", [
    ("sqlite", ["gateway killed", "gateway frozen", "upstream overloaded", "upstream restarted"]),
    ("redis", ["gateway killed", "store killed", "replies lost", "requests late", "store full"]),
    ("sentinel", ["primary isolated"]),
    ("postgres-standby", ["replica, then primary killed"]),
])
def test_no_rule_is_broken(store, faults):
    run = chaos(f"--store={store}", f"--faults={len(faults)}",
                *(f"--fault={name}" for name in faults))
    assert run.returncode == 0, run.stdout + run.stderr
    assert "violations 0" in run.stdout and "replayed" in run.stdout


def test_no_rule_is_broken_for_grpc_calls():
    run = chaos("--grpc", "--store=redis", "--faults=2", "--fault=gateway killed",
                "--fault=upstream restarted")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "violations 0" in run.stdout and "replayed" in run.stdout


def test_rollouts_and_rollbacks_run_nothing_twice_and_hold_no_key():
    run = chaos("--store=redis", "--faults=2", "--fault=rollout by reload",
                "--fault=rollout by restart")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "violations 0" in run.stdout and "held 0" in run.stdout


@pytest.mark.parametrize("arguments", [
    ["--store=broken", "--faults=0"],
    ["--store=sentinel-no-wait", "--faults=1", "--fault=primary isolated"],
], ids=lambda arguments: arguments[0])
def test_a_store_that_loses_claims_is_caught(tmp_path, arguments):
    # A run that fails keeps its logs.
    run = chaos(*arguments, TMPDIR=str(tmp_path))
    assert run.returncode == 1 and "keys ran twice" in run.stdout, run.stdout + run.stderr


@pytest.mark.parametrize("runs, answers, rules", [
    ([(1, b"a")], [(1, "in_flight"), (1, "executed", b"a"), (1, "replayed", b"a")], []),
    ([(1, b"a"), (1, b"b")], [(1, "replayed", b"b")],
     ["ran twice", "replayed another than the first answer"]),
    ([(1, b"a"), (2, b"b")], [(1, "replayed", b"b")], ["got another's answer"]),
    ([(1, b"a")], [(1, "replayed", b"cut")], ["got a made-up answer"]),
    ([], [(1, "duplicate")], ["refused as done, but never ran"]),
    ([(1, b"a")], [(1, "result_not_kept")], ["lost their answer, though the store had room"]),
    ([], [(1, "key_reused")], ["answered key_reused"]),
    ([(1, b"a")], [(1, "in_flight")], ["still in_flight after the faults ended"]),
])
def test_the_checker_names_each_broken_rule(runs, answers, rules):
    verdict = history["check"](history["History"](
        [history["Run"](*run) for run in runs], [history["Answer"](*each) for each in answers]))
    assert list(verdict.violations) == rules
