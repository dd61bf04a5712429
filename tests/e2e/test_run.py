"""`onceguard run`: one run per key, with the command's own streams, signals and status."""
import json
import os
import pty
import signal
import subprocess
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from clock import clock_at
from rig import BINARY
from waiting import at_once, free_port, wait_for

COUNT = "echo $ONCEGUARD_ATTEMPT >> ran"
UNTIL_TOLD = f"{COUNT}; until [ -e go ]; do sleep 0.05; done"
WITH_A_CHILD = f"sleep 600 & echo $! > child; {COUNT}; wait"


@pytest.fixture(autouse=True)
def on_sqlite(rig):
    rig.store_kind = "sqlite"


def words(rig, script, *flags):
    return ["run", "--key", "report", "--store", rig.store, *flags, "--", "sh", "-c", script]


def job(rig, script, *flags, **options):
    return rig.run(*words(rig, script, *flags), **options)


def runs(rig):
    path = rig.dir / "ran"
    return path.read_text().split() if path.exists() else []


def started(rig, script, *flags, **options):
    process = rig.spawn(BINARY, *words(rig, script, *flags), **options)
    wait_for(lambda: runs(rig), "the command to start")
    return process


def keys(rig, command, *flags):
    return rig.run("keys", command, "--store", rig.store, "--key", "report", *flags)


def record(rig):
    return json.loads(keys(rig, "show", "--json").stdout)


def wait_for_end_of(pid_file):
    stat = Path(f"/proc/{pid_file.read_text().strip()}/stat")

    def has_ended():
        try:
            return ") Z " in stat.read_text()
        except OSError:
            return True
    wait_for(has_ended, "the process to end")


def test_hosts_that_start_together_run_it_once(shared_rig):
    rig = shared_rig
    command = words(rig, COUNT)
    statuses = at_once(6, lambda _: rig.run(*command).returncode)
    assert 0 in statuses and set(statuses) <= {0, 75}
    again = job(rig, COUNT)
    assert (again.returncode, again.stdout) == (0, "") and "already done" in again.stderr
    assert job(rig, COUNT, "--quiet").stderr == ""
    assert runs(rig) == ["1"]


def test_a_failure_frees_the_key(rig):
    assert [job(rig, f"{COUNT}; exit {status}").returncode for status in (3, 0, 4)] == [3, 0, 0]
    assert len(runs(rig)) == 2


@pytest.mark.parametrize("command, status", [("./missing", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_start_frees_the_key(rig, command, status):
    failed = rig.run("run", "--key", "report", "--store", rig.store, "--", command)
    assert failed.returncode == status and command in failed.stderr
    assert job(rig, COUNT).returncode == 0 and runs(rig) == ["1"]


def test_streams_and_arguments_arrive_unchanged(rig):
    arguments = ["[a,b]", "", "--key", "--", "two words", "é"]
    script = 'cat; printf "%s|" "$@"; echo $ONCEGUARD_KEY >&2'
    result = rig.run(*words(rig, script), "name", *arguments, input="in\n")
    assert result.stdout == "in\n" + "|".join(arguments) + "|"
    assert result.stderr == record(rig)["id"] + "\n"


def test_the_command_inherits_nothing_of_the_store(shared_rig):
    script = "ls /proc/$$/fd; grep -E 'SigBlk|SigIgn' /proc/self/status"
    direct = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert job(shared_rig, script).stdout == direct.stdout


def test_the_lease_is_renewed_while_it_runs(rig):
    first = started(rig, UNTIL_TOLD, "--lease", "6s")

    def written_at():
        return datetime.fromisoformat(record(rig)["written_at"])

    first_lease_ends = written_at() + timedelta(seconds=6)
    wait_for(lambda: written_at() > first_lease_ends, "a renewal after the first lease")
    second = job(rig, COUNT, "--on-unknown", "retry")
    assert second.returncode == 75 and "running elsewhere" in second.stderr
    (rig.dir / "go").touch()
    assert first.wait(30) == 0 and runs(rig) == ["1"]


def test_a_crash_ends_the_command_and_holds_the_key(shared_rig):
    rig = shared_rig
    started(rig, f"echo $$ > shell; {UNTIL_TOLD}", "--lease", "2s").kill()
    wait_for_end_of(rig.dir / "shell")
    wait_for(lambda: record(rig)["state"] == "unknown", "the lease to run out")
    held = job(rig, COUNT, "--quiet")
    assert held.returncode == 75 and record(rig)["id"] in held.stderr
    assert job(rig, COUNT, "--on-unknown", "retry").returncode == 0
    assert runs(rig) == ["1", "2"]


def test_a_signal_reaches_all_that_it_started_and_holds_the_key(rig):
    process = started(rig, WITH_A_CHILD)
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM
    wait_for_end_of(rig.dir / "child")
    assert job(rig, COUNT).returncode == 75 and runs(rig) == ["1"]


@pytest.mark.parametrize("name", ["TERM", "HUP", "USR1"])
def test_a_command_that_fails_after_a_signal_keeps_its_status_and_is_held(rig, name):
    process = started(rig, f"trap 'exit 7' {name}; {UNTIL_TOLD}",
                      preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    process.send_signal(signal.Signals[f"SIG{name}"])
    assert process.wait(30) == 7
    assert job(rig, COUNT).returncode == 75 and len(runs(rig)) == 1


def test_a_command_that_succeeds_after_a_signal_is_done(rig):
    process = started(rig, f"trap 'exit 0' TERM; {UNTIL_TOLD}")
    process.terminate()
    assert process.wait(30) == 0 and record(rig)["state"] == "done"


@pytest.mark.parametrize("script, status, held", [
    ("sh -c 'kill -9 $$'; exit $?", 137, True), ("exit 129", 129, True), ("exit 143", 143, True),
    ("exit 159", 159, True), ("exit 128", 128, False), ("exit 160", 160, False)])
def test_a_status_that_stands_for_a_signal_holds_the_key(rig, script, status, held):
    assert job(rig, f"{COUNT}; {script}").returncode == status
    assert job(rig, COUNT).returncode == (75 if held else 0)
    assert len(runs(rig)) == (1 if held else 2)


def test_a_signal_before_a_takeover_starts_leaves_the_older_record(rig):
    assert job(rig, f"{COUNT}; exit 137").returncode == 137
    before = record(rig)

    def arrive_with_a_signal():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.kill(os.getpid(), signal.SIGTERM)
    interrupted = job(rig, COUNT, "--on-unknown", "retry", preexec_fn=arrive_with_a_signal)
    assert interrupted.returncode == 143 and "not run" in interrupted.stderr
    assert record(rig)["revision"] == before["revision"]
    assert job(rig, COUNT).returncode == 75 and runs(rig) == ["1"]


def test_the_command_has_the_terminal(rig):
    keyboard, terminal = pty.openpty()
    script = f"read -r line </dev/tty; trap 'exit $line' INT; {UNTIL_TOLD}"
    process = rig.spawn("setsid", "--ctty", BINARY, *words(rig, script), stdin=terminal,
                        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.write(keyboard, b"9\n")
    wait_for(lambda: runs(rig), "the command to read its line")
    os.write(keyboard, b"\x03")
    assert process.wait(30) == 9
    os.close(keyboard)
    os.close(terminal)


def test_a_forced_release_stops_even_a_stubborn_command(rig):
    process = started(rig, f"trap '' TERM; {WITH_A_CHILD}", "--lease", "6s", "--kill-after", "50ms")
    assert keys(rig, "release").returncode == 1
    assert keys(rig, "release", "--force").returncode == 0
    assert process.wait(30) == 75 and "lease" in process.log_path.read_text()
    wait_for_end_of(rig.dir / "child")
    assert job(rig, COUNT).returncode == 0 and len(runs(rig)) == 2


def test_a_record_that_the_store_lost_stops_the_command_and_is_held(rig):
    rig.store_kind = "redis"
    process = started(rig, WITH_A_CHILD, "--lease", "6s")
    rig.redis.cli("FLUSHALL")
    assert process.wait(30) == 75
    assert record(rig)["state"] == "unknown"


def test_a_store_that_stays_away_stops_the_command(rig):
    rig.store_kind = "redis"
    process = started(rig, WITH_A_CHILD, "--lease", "2s")
    rig.redis.kill()
    wait_for_end_of(rig.dir / "child")
    rig.redis.start()
    assert process.wait(30) == 75


def test_nothing_runs_without_the_store(rig):
    for store in (f"redis://:hunter2@127.0.0.1:{free_port()}", "sqlite:no/such/folder.db"):
        result = rig.run("run", "--key", "k", "--store", store, "--", "sh", "-c", COUNT)
        assert result.returncode == 75 and "hunter2" not in result.stderr
    assert runs(rig) == []


def test_the_default_store_is_one_file_per_user(rig):
    home = rig.dir / "a 100%? odd home"
    for place in ("here", "there"):
        (rig.dir / place).mkdir()
        env = os.environ | {"HOME": str(home), "XDG_STATE_HOME": str(rig.dir / place)}
        result = rig.run("run", "--key", "k", "--", "sh", "-c", f"cd ..; {COUNT}",
                         cwd=rig.dir / place, env=env)
        assert result.returncode == 0 and not any((rig.dir / place).iterdir())
    assert runs(rig) == ["1"] and (home / ".local/state/onceguard/run.db").exists()
    assert " done " in rig.run("keys", "list", env=env).stdout


def test_groups_and_namespaces_have_their_own_keys(rig):
    for flags in [(), ("--group", "other"), ("--namespace", "other")] * 2:
        assert job(rig, COUNT, *flags).returncode == 0
    assert len(runs(rig)) == 3


def test_a_slot_is_remembered_beyond_its_end(rig):
    slot = ("--every", "10000d")
    for _ in range(2):
        assert job(rig, COUNT, *slot, "--window", "1s").returncode == 0
    assert runs(rig) == ["1"]
    assert json.loads(keys(rig, "show", "--json", *slot).stdout)["expires_in_ms"] > 10000 * 864e5


@pytest.mark.release_only
def test_hosts_either_side_of_a_slots_start_share_it(rig):
    rig.store_kind = "redis"

    def runs_after(time, zone="UTC"):
        command = words(rig, COUNT, "--every", "24h", "--offset", "3h")
        assert rig.spawn(*clock_at(time, zone), BINARY, *command).wait(60) == 0
        return len(runs(rig))

    assert runs_after("2031-03-01 02:59:55") == 1
    assert runs_after("2031-03-01 03:00:05") == 1
    assert runs_after("2031-03-02 11:00:00", zone="JST-9") == 1
    assert runs_after("2031-03-02 02:59:57") == 2


@pytest.mark.parametrize("flags, cause", [
    (["--key", "", "--", "touch", "ran"], "--key"),
    (["--key", "k", "--window", "soon", "--", "touch", "ran"], "--window"),
    (["--key", "k", "--lease", "10ms", "--", "touch", "ran"], "at least 1s"),
    (["--key", "k", "--offset", "1h", "--", "touch", "ran"], "--every"),
    (["--key", "k", "--on-unknown", "maybe", "--", "touch", "ran"], "hold or retry"),
    (["--key", "k", "--store", "memory", "--", "touch", "ran"], "one process"),
    (["--key", "k", "--store", "", "--", "touch", "ran"], "--store"),
    (["--key", "k", "touch", "ran"], "after --"),
    (["--key", "k", "--"], "after --"),
])
def test_bad_flags_name_the_cause(rig, flags, cause):
    result = rig.run("run", *flags, env=os.environ | {"HOME": str(rig.dir)})
    assert result.returncode == 2 and cause in result.stderr
    assert not (rig.dir / "ran").exists()
