"""`onceguard schema` takes every config of the manual, and finds typos as `check` does."""
import json
import subprocess

import pytest
import yaml
from jsonschema import Draft7Validator

from rig import BINARY
from test_docs import blocks


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(subprocess.check_output([BINARY, "schema"]))
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_it_takes_the_configs_of_the_manual(validator):
    configs = blocks("yaml")
    assert len(configs) > 30
    assert [(config.id, error.message) for config in configs
            for error in validator.iter_errors(yaml.safe_load(config.values[0]))] == []


@pytest.mark.parametrize("text", [
    "rutes: []", "observe: maybe", "limits: {header_size: large}", "log_level: loud",
    "defaults: {window: 5}", "routes: [{match: /a, mode: debounse}]",
    "routes: [{match: /a, mode: debounce, when: {source: ip, equal: a}}]",
    "services: [{name: a, prefix: /a, upstream: 'http://127.0.0.1:9', routes: [{mach: /a}]}]"])
def test_it_refuses_what_check_refuses(rig, validator, text):
    (rig.dir / "onceguard.yaml").write_text(f"upstream: http://127.0.0.1:9\n{text}\n")
    assert rig.run("check", "onceguard.yaml").returncode == 2
    assert not validator.is_valid(yaml.safe_load(text))


def test_each_setting_is_described_in_plain_text(validator):
    schema = validator.schema
    for setting in (schema["properties"] | schema["definitions"]["route"]["properties"]).values():
        assert setting["description"].endswith(".") and "](" not in setting["description"]
