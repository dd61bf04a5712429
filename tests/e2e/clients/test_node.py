"""The Node package in the process: its stores, its install, and its steps."""
import json
import os
import shutil
import subprocess

import pytest

from rig import ROOT, patient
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
    passes(shared_rig, "process.test.js", STORE=patient(shared_rig.store))


def test_threads_and_processes_on_postgres(rig):
    with PostgresServer() as server:
        passes(rig, "process.test.js", STORE=patient(server.url))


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


def test_typescript_sees_the_types_of_steps(rig):
    (INSTALLED / "steps.ts").write_text("""
        import { AttemptTable, Claims, inTransaction } from "onceguard-client/claims";
        type Db = { query(sql: string): Promise<number> };
        const table = new AttemptTable<Db>({ query: async () => [] }, "mysql");
        const claims = new Claims({ store: "memory", group: "g", encryptionKeys: [] });
        const done = await claims.run("k", async ({ step }) => {
          const at = await step("a", async ({ key }) => new Date(key), {
            onUnknown: async ({ key }) => (key ? { effect: "done", result: new Date() }
                                               : { effect: "none" }) });
          const rows = await step("b", ({ connection }) => connection.query(""),
                                  { onUnknown: table });
          await step("c", () => 1, { ignoreResult: true, onUnknown: () => ({ effect: "done" }) });
          await step("d", async () => {}, { onUnknown: () => ({ effect: "done" }) });
          // @ts-expect-error: the result is missing.
          await step("e", () => 1, { onUnknown: () => ({ effect: "done" }) });
          // @ts-expect-error: the result has another type.
          await step("f", () => at, { onUnknown: () => ({ effect: "done", result: "x" }) });
          // @ts-expect-error: only a table gives a connection.
          await step("g", ({ connection }) => connection.query(""));
          return at.getTime() + await inTransaction(() => rows);
        }, { steps: true });
        done.result?.toFixed();
        await claims.run("k", () => 1, { onUnknown: () => ({ effect: "done", result: 2 }) });
    """)
    check = rig.spawn(ROOT / "node_modules/.bin/tsc", "--strict", "--noEmit", "--module",
                      "nodenext", "--target", "es2022", "steps.ts", cwd=INSTALLED)
    assert check.wait(120) == 0, check.log_path.read_text()


def test_an_operator_finds_a_held_step_and_the_call_goes_on(rig):
    def checkout(work):
        program = f"""
            import {{ Claims }} from "onceguard-client/claims";
            await new Claims({{ group: "checkout" }}).run("A-1", ({{ step }}) =>
              step("mail", () => {work}, {{ ignoreResult: true }}), {{ steps: true }},
            ).then(({{ outcome }}) => outcome, (error) => error.recordId).then(console.log);"""
        return subprocess.check_output(["node", "--input-type=module", "-e", program], text=True,
                                       cwd=INSTALLED, env=environment, timeout=60).strip()

    environment = BARE | {"ONCEGUARD_STORE": f"sqlite:{rig.dir}/records.db"}
    checkout("Promise.reject(new Error())")
    held = checkout("process.abort()")
    marked = rig.run("keys", "mark-done", held, env=environment)
    assert marked.returncode == 0, marked.stderr
    assert checkout("process.abort()") == "executed"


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
    # npm would fetch the repository's tools. This checkout has no engine to compile.
    manifest = json.loads((ROOT / "package.json").read_text()) | {"devDependencies": {}}
    (checkout / "package.json").write_text(json.dumps(manifest))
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
