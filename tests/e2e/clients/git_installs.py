"""The Python and Node packages, installed from a git URL, which compiles the engine."""
import os
import subprocess
import sys

import pytest

from rig import ROOT

URL = f"git+file://{ROOT}"
PYTHON = """
from onceguard import once
print(once("billing", key=lambda: "A-1")(lambda: print("ran") or "receipt")())"""
NODE = """
import { Claims } from "onceguard-client/claims";
const claims = new Claims({ group: "billing" });
console.log((await claims.run("A-1", () => (console.log("ran"), "receipt"))).result);"""


@pytest.mark.parametrize("install, program", [
    pytest.param([sys.executable, "-m", "pip", "install", "--target", ".",
                  f"{URL}#subdirectory=clients/python"], [sys.executable, "-c", PYTHON], id="pip"),
    pytest.param(["npm", "install", "--no-audit", URL],
                 ["node", "--input-type=module", "-e", NODE], id="npm")])
def test_work_runs_once_across_a_restart(tmp_path, install, program):
    (tmp_path / "package.json").write_text("{}")
    subprocess.run(install, cwd=tmp_path, check=True)
    environment = os.environ | {"ONCEGUARD_STORE": "sqlite:records.db", "ONCEGUARD_CLAIMS_URL": ""}
    assert [subprocess.check_output(program, cwd=tmp_path, env=environment, text=True)
            for _ in range(2)] == ["ran\nreceipt\n", "receipt\n"]
