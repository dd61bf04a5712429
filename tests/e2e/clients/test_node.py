"""The Node package in the process: its stores, its install, and its steps."""
import json
import os
import shutil
import subprocess

import pytest

from rig import ROOT
from sql_servers import PostgresServer
from workers import INSTALLED, lines_of

TESTS = INSTALLED / "tests/e2e/clients"
BARE = {name: value for name, value in os.environ.items() if not name.startswith("ONCEGUARD_")}
RUN = """
    import { Claims } from "onceguard-client/claims";
    try {
      const claims = new Claims({ group: "billing", ...JSON.parse(process.argv[1]) });
      console.log(JSON.stringify(await claims.run("a", () => "paid")));
    } catch (error) {
      console.log(JSON.stringify({ outcome: error.outcome, message: error.message }));
    }"""


def run_once(options, folder=INSTALLED, before="", **environment):
    command = ["node", "--input-type=module", "-e", before + RUN, json.dumps(options)]
    return json.loads(subprocess.check_output(command, cwd=folder, env=BARE | environment,
                                              timeout=60))


def passes(rig, name, **environment):
    tests = rig.spawn("node", "--test", TESTS / name, env=os.environ | environment)
    assert tests.wait(180) == 0, tests.log_path.read_text()


def test_steps_and_callbacks(rig):
    passes(rig, "steps.test.js")


def test_threads_and_processes(shared_rig):
    passes(shared_rig, "process.test.js", STORE=shared_rig.store)


def test_threads_and_processes_on_postgres(rig):
    with PostgresServer() as server:
        passes(rig, "process.test.js", STORE=server.url)


def test_the_recipe_s_checkout_goes_on_after_each_lost_answer(rig):
    def checkout(lost):
        return subprocess.run(["node", INSTALLED / "examples/node/checkout.js", "A-1"], timeout=60,
                              cwd=rig.dir, env=BARE | {"LOSE_ANSWER": lost}, capture_output=True)

    for lost in ("charge", "mail"):
        assert f"{lost} timed out".encode() in checkout(lost).stderr
    assert json.loads(checkout("").stdout)["result"] == {"hold": "hold for A-1",
                                                         "charge": "charge for A-1"}
    effects = [line.split()[0] for line in lines_of(rig.dir / "effects.txt")]
    assert effects == ["reserve", "charge", "mail"]


def test_a_store_and_a_service_share_their_records(service):
    store = service.environment["WORKER_STORE"]
    to_service = {name: value for name, value in service.environment.items() if "CLAIMS" in name}
    assert run_once({}, ONCEGUARD_STORE=store)["outcome"] == "executed"
    # The variable for the service wins, and an option wins over both.
    assert run_once({}, ONCEGUARD_STORE="memory", **to_service) == {"outcome": "replayed",
                                                                    "result": "paid"}
    assert run_once({"store": "memory"}, **to_service)["outcome"] == "executed"
    assert run_once({"store": store, "namespace": "other"})["outcome"] == "executed"


def test_with_nothing_named_the_error_names_both_ways():
    # Whatever listens on the default port of this machine is left alone.
    refuse = """
        import net from "node:net";
        net.Socket.prototype.connect = function () {
          this.connecting = true;
          setImmediate(() => this.destroy(new Error("connect ECONNREFUSED")));
          return this;
        };"""
    refusal = run_once({}, before=refuse)
    assert refusal["outcome"] == "store_unavailable"
    assert "$ONCEGUARD_STORE" in refusal["message"]
    assert "$ONCEGUARD_CLAIMS_URL" in refusal["message"]


@pytest.mark.parametrize("source", ["tarball", "git"])
def test_without_the_native_library_it_installs_and_uses_a_service(service, source):
    checkout, project = service.rig.dir / "checkout", service.rig.dir / "project"
    shutil.copytree(ROOT / "clients/js", checkout / "clients/js",
                    ignore=shutil.ignore_patterns("prebuilt"))
    shutil.copy(ROOT / "package.json", checkout)
    script = {
        "tarball": f"npm pack {checkout}/clients/js && npm install ./*.tgz",
        "git": f"(cd {checkout} && git init && git add . && git -c user.name=test "
               f"-c user.email=test@localhost commit -m test) && npm install git+file://{checkout}",
    }[source]
    project.mkdir()
    (project / "package.json").write_text("{}")
    quiet = {"npm_config_audit": "false", "npm_config_fund": "false", "npm_config_offline": "true"}
    install = service.spawn("sh", "-c", script, cwd=project, env=quiet)
    assert install.wait(120) == 0, install.log_path.read_text()

    assert "Use a claims service" in run_once({"store": "memory"}, project)["message"]
    assert run_once({}, project, **service.environment)["outcome"] == "executed"


def test_the_repository_s_root_exports_what_the_package_does():
    root, package = (json.loads((ROOT / folder / "package.json").read_text())
                     for folder in (".", "clients/js"))
    for field in ("name", "version", "exports", "types", "engines"):
        assert json.dumps(root[field]).replace("./clients/js/", "./") == json.dumps(package[field])
