"""What `./dev dist` made works with nothing installed. This needs root, to change the root."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from rig import Gateway
from servers import HOST, trust
from test_tls import serving
from waiting import free_port

DEBIAN = "/etc/ssl/certs/ca-certificates.crt"
FEDORA = "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"
SUSE = "/etc/ssl/ca-bundle.pem"


@pytest.mark.parametrize("store, roots", [
    ("sqlite", DEBIAN), ("redis", SUSE), ("postgres", FEDORA), ("mariadb", FEDORA)])
def test_guards_a_request_across_a_restart(request, rig, root, identity, store, roots):
    trust(root, identity, roots)
    upstream = rig.upstream(tls=serving(identity))
    for outcome in ["executed", "replayed"]:
        gateway = root.gateway(f"https://{HOST}:{upstream.port}", request.getfixturevalue(store))
        assert gateway.post_until(outcome, request.node.name).json() == {"run": 1}
        gateway.process.terminate()
        assert gateway.process.wait(60) == 0
    assert upstream.runs == 1


def test_trusts_no_server_that_the_host_does_not(rig, root, identity):
    upstream = rig.upstream(tls=serving(identity))
    gateway = root.gateway(f"https://{HOST}:{upstream.port}")
    assert gateway.post("k").outcome == "upstream_unreachable"
    gateway.wait_for_log("self-signed")
    assert upstream.runs == 0


def test_finds_one_key_in_any_encoding(rig, root):
    upstream = rig.upstream()
    gateway = root.gateway(upstream.url, mode="business", name="pay", key="xml:/xml/id")
    outcomes = [gateway.post(body=f"{start}<xml><id>茶</id></xml>".encode(encoding),
                             headers={"Content-Type": "text/xml"}).outcome
                for encoding, start in [("utf-8", ""), ("gbk", ""),
                                        ("euc-jp", '<?xml version="1.0" encoding="EUC-JP"?>')]]
    assert (outcomes, upstream.runs) == (["executed", "duplicate", "duplicate"], 1)


def test_runs_a_job_once_in_a_named_zone(root):
    runs = [root.run("run", "--store", "sqlite:jobs.db", "--key", "report", "--cron", "0 3 1 1 *",
                     "--tz", "Asia/Shanghai", "--", "onceguard", "--version") for _ in range(2)]
    assert [run.returncode for run in runs] == [0, 0], runs
    assert [run.stdout.count("onceguard") for run in runs] == [1, 0]


def test_the_image_has_the_tag_user_and_folder_that_deployments_name(image, docker_manifest):
    assert (image.process["user"]["uid"], image.process["user"]["gid"]) == (65532, 65532)
    assert (image.process["args"], image.process["cwd"]) == (["onceguard"], "/var/lib/onceguard")
    owned = [path for path in image.folder.rglob("*") if path.lstat().st_uid != 0]
    assert owned == [image.folder / "var/lib/onceguard"]
    assert (image.folder / "tmp").stat().st_mode & 0o7777 == 0o1777
    version = image.run("--version").stdout.split()[1]
    assert docker_manifest[0]["RepoTags"] == [f"docker.io/library/onceguard:{version}"]


@pytest.mark.parametrize("given", [{}, {"GCONV_PATH": "/a=b", "TZDIR": "/c", "SSL_CERT_FILE": "/d",
                                        "LD_LIBRARY_PATH": "/e"}])
def test_a_command_gets_the_callers_variables_and_none_of_the_archives(rig, unpacked, given):
    output = subprocess.check_output(
        [unpacked / "bin/onceguard", "run", "--store", "sqlite:jobs.db", "--key", "k", "--",
         "/usr/bin/env"], env=given, cwd=rig.dir, text=True)
    seen = dict(line.split("=", 1) for line in output.splitlines())
    assert {name: value for name, value in seen.items()
            if not re.match("ONCEGUARD_(?!OUTER)", name)} == given


def test_loads_none_of_the_hosts_libraries_and_has_a_notice_for_each_of_its_own(rig, unpacked):
    port = free_port()
    gateway = Gateway(rig.spawn(unpacked / "bin/onceguard", "serve", "--upstream",
                                rig.upstream().url, "--listen", f"127.0.0.1:{port}"), port)
    assert gateway.post("k").outcome == "executed"
    process = Path(f"/proc/{gateway.process.pid}")
    assert (process / "comm").read_text() == "onceguard\n"
    loaded = {Path(path) for path in re.findall(r" (/.*\.so.*)", (process / "maps").read_text())}
    assert {library.parent for library in loaded} == {unpacked / "lib"}
    for library in loaded:
        owner = subprocess.check_output(["dpkg-query", "--search", f"*-linux-gnu/{library.name}"],
                                        text=True).split(":")[0]
        assert (unpacked / "notices" / owner / "copyright").stat().st_size > 0


def test_the_examples_find_the_archives_alerts(unpacked):
    examples = unpacked / "share/onceguard/examples"
    assert {file.name for file in examples.iterdir()} == {
        "orders.py", "shop.py", "haproxy.cfg", "prometheus.yaml"}
    said = subprocess.check_output(["promtool", "check", "config", examples / "prometheus.yaml"])
    assert b"1 rule files found" in said


def test_the_launcher_builds_as_the_notice_says(unpacked):
    [command] = re.findall(r"c\+\+ .*", (unpacked / "NOTICES").read_text())
    (unpacked / "bin/onceguard").unlink()
    subprocess.run(command.split(), cwd=unpacked / "notices/launcher", check=True)
    assert subprocess.check_output([unpacked / "bin/onceguard", "--version"]).startswith(b"onceg")


def test_a_misplaced_program_says_what_is_wrong(rig, unpacked):
    def complaint(program):
        result = subprocess.run([program, "--version"], capture_output=True, text=True)
        assert result.returncode == 1
        return result.stderr
    assert "Keep the archive's folder whole" in complaint(
        shutil.copy(unpacked / "bin/onceguard", rig.dir))
    assert "a path without :" in complaint(unpacked.rename(rig.dir / "a:b") / "bin/onceguard")
