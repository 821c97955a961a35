"""This build offers all that release 0.1.0 offered to the programs that use it."""

import json
import math

import interface
import pytest
from harness import ROOT

RELEASED = json.loads((ROOT / "tests" / "stored" / "0.1.0" / "interface.json").read_text())
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minItems", "minLength")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxItems", "maxLength")


@pytest.fixture(scope="module")
def offered(tmp_path_factory):
    return interface.served(tmp_path_factory.mktemp("d")) | interface.declared(ROOT)


def choices(schema):
    return [leaf for s in schema["anyOf"] for leaf in choices(s)] if "anyOf" in schema else [schema]


def losses(old, new, path):
    """What the old schema allowed or promised, and the new one does not."""
    found = []
    if "default" in old and old["default"] != new.get("default", "none"):
        found.append(f"{path}: the default")
    if "anyOf" in old or "anyOf" in new:
        for before in choices(old):
            before = {key: value for key, value in before.items() if key != "default"}
            found += min((losses(before, after, path) for after in choices(new)), key=len)
        return found
    if new.get("type") != old.get("type"):
        return [f"{path}: the type {key}" for key in [old.get("type"), *old.get("properties", [])]]
    if "enum" in new and not all(value in new["enum"] for value in old.get("enum", [None])):
        found.append(f"{path}: a value")
    found += [f"{path}: {k}" for k in LOWER_BOUNDS if new.get(k, -math.inf) > old.get(k, -math.inf)]
    found += [f"{path}: {k}" for k in UPPER_BOUNDS if new.get(k, math.inf) < old.get(k, math.inf)]
    found += [
        f"{path}.{k}: required" for k in {*new.get("required", [])} - {*old.get("required", [])}
    ]
    for key, schema in old.get("properties", {}).items():
        after = new.get("properties", {}).get(key)
        found += losses(schema, after, f"{path}.{key}") if after else [f"{path}.{key}: gone"]
    for key in ("items", "additionalProperties"):
        if isinstance(old.get(key), dict):
            found += losses(old[key], new.get(key) or {}, f"{path}[]")
    return found


def test_methods_and_documents_keep_their_keys_ranges_and_defaults(offered):
    old, new = ({"properties": record["schemas"]} for record in (RELEASED, offered))
    assert losses(old, new, "") == []


@pytest.mark.parametrize(
    "changed",
    [{"default": 2}, {"maximum": 8}, {"minimum": 0}, {"type": "string"}, {"enum": [1]}],
    ids=str,
)
def test_a_narrower_schema_is_noticed_and_a_wider_one_passes(changed):
    old = {"type": "integer", "maximum": 9, "default": 1}
    assert losses(old, old | changed, "")
    assert not losses(old, {"anyOf": [{"type": "string"}, old | {"maximum": 10}], "default": 1}, "")


@pytest.mark.parametrize("subject", sorted(RELEASED.keys() - {"schemas", "python"}))
def test_nothing_is_gone(offered, subject):
    assert set(RELEASED[subject]) - set(offered[subject]) == set()


def test_each_released_configuration_key_is_a_flag_too(offered):
    flags = {"--" + key.replace("_", "-") for key in RELEASED["config keys"]}
    assert flags <= set(offered["photond flags"])


def test_python_calls_that_worked_still_work():
    offered = interface.python_api()
    assert RELEASED["python"].keys() - offered.keys() == set()
    for name, old in RELEASED["python"].items():
        if old is None:
            continue
        new = offered[name]
        assert all(parameter in new for parameter in old), name
        positional = [parameter for parameter in old if parameter[1].startswith("POSITIONAL")]
        assert new[: len(positional)] == positional, name
        added = [parameter for parameter in new if parameter not in old]
        assert all(default or kind.startswith("VAR") for _, kind, *default in added), name
