"""Prints clients/python/photond/params.py: the protocol's parameters and documents as types."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

PROTOCOL = Path(__file__).parents[1] / "protocol"
DOCSTRING_WIDTH = 88

# The client's methods take these as arguments of their own, which `**params` may not repeat.
OWN_ARGUMENTS = {
    "scene.load": {"path", "document"},
    "scene.edit": {"patch"},
    "sweep": {"variants", "progress"},
    "batch": {"variants", "bytes", "memory", "cuda_ipc_handle"},
    "view.set": {"view"},
    "frame.get": {"view"},
    "frame.subscribe": {"view"},
    "film.merge": {"films"},
    "checkpoint.save": {"name"},
    "checkpoint.load": {"name"},
}
SCALARS = {
    "number": "SupportsFloat",
    "integer": "SupportsIndex",
    "boolean": "Boolean",
    "string": "str",
    "null": "None",
}
HEAD = '''\
"""The protocol's parameters and documents, as types for editors and type checkers.

`./dev docs` generates this file from protocol/commands.json and protocol/document.json.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NewType, SupportsFloat, SupportsIndex, TypedDict

from .files import AnyPath
from .values import Array, Boolean, Unchecked
'''


def camel_case(name: str) -> str:
    return name.replace(".", "_").title().replace("_", "")


def docstring(text: str) -> list[str]:
    """Gives the lines of a docstring in a class, or none for no text."""
    quoted = '"""' + text.replace("\\", "\\\\") + ('\n"""' if text.endswith('"') else '"""')
    lines = [line for part in quoted.split("\n") for line in textwrap.wrap(part, DOCSTRING_WIDTH)]
    return [f"    {line}" for line in lines if text]


def has_keys(schema: Schema) -> bool:
    return "properties" in schema or "include" in schema


class Module:
    """Declares each type before its first use.

    A document's types come twice, since in a patch, and only there, None removes a key.
    """

    def __init__(self, definitions: dict[str, Schema]) -> None:
        self.definitions = definitions
        self.declarations: dict[str, str] = {}

    def resolved(self, schema: Schema) -> Schema:
        if "use" not in schema:
            return schema
        return self.resolved(self.definitions[schema["use"]]) | schema

    def properties(self, schema: Schema) -> dict[str, Schema]:
        """As in the daemon, a schema's own key wins over an included one."""
        found = dict(schema.get("properties", {}))
        for name in schema.get("include", []):
            included = self.properties(self.definitions[name])
            found |= {key: value for key, value in included.items() if key not in found}
        return found

    def alternatives(self, schema: Schema, name: str, in_patch: bool) -> list[str]:
        """The members of a schema's union. `name` is for a class that it needs."""
        if "use" in schema:
            return self.named(schema["use"], in_patch)
        if "anyOf" in schema:
            return [t for each in schema["anyOf"] for t in self.alternatives(each, name, in_patch)]
        if has_keys(schema):
            patch = [self.typed_dict(name, schema, in_patch=True)] if in_patch else []
            return [*patch, self.typed_dict(name, schema, in_patch=False), "Unchecked"]
        if "enum" in schema:
            return [f"Literal{schema['enum']}"]
        if schema.get("format") == "path":
            return ["AnyPath", "Array"]
        kind = schema.get("type")
        if kind == "array":
            item = self.union(schema.get("items", {}), name, in_patch=False)
            holds_numbers = any(word in item for word in ("Supports", "Boolean", "Array", "Any"))
            return [f"Sequence[{item}]", *["Array"] * holds_numbers]
        if kind == "object":
            others = schema.get("additionalProperties", {})
            return [f"Mapping[str, {self.union(others, name, in_patch)}]"]
        return [SCALARS.get(kind or "", "Any")]

    def union(self, schema: Schema, name: str, in_patch: bool) -> str:
        found = dict.fromkeys(self.alternatives(schema, name, in_patch) + ["None"] * in_patch)
        return "Any" if "Any" in found else " | ".join(sorted(found, key="None".__eq__))

    def named(self, definition: str, in_patch: bool) -> list[str]:
        """A list of words gets an alias, with which callers can annotate their variables."""
        schema, name = self.definitions[definition], camel_case(definition)
        if "pattern" in schema:  # As a plain str, such a type would let every misspelt word pass.
            self.declarations[name] = f'{name} = NewType("{name}", str)'
            return [name]
        found = self.alternatives(schema, name, in_patch)
        if "enum" not in schema:
            return found
        self.declarations[name] = f"{name} = {found[0]}"
        return [name]

    def member(self, key: str, schema: Schema, owner: str, in_patch: bool) -> list[str]:
        text = self.resolved(schema).get("description", "")
        if "default" in self.resolved(schema) and not in_patch:
            text = f"{text} Default: `{self.resolved(schema)['default']!r}`.".strip()
        # The daemon checks a patch only after merging it, so the table calls it a plain object.
        if key == "patch":
            kind = self.union({"use": "document"}, "", in_patch=True).removesuffix(" | None")
        else:
            kind = self.union(schema, owner + camel_case(key), in_patch)
        return [f"    {key}: {kind}", *docstring(text)]

    def typed_dict(
        self, stem: str, schema: Schema, in_patch: bool, omitted: frozenset[str] = frozenset()
    ) -> str:
        name = stem + "Patch" * in_patch
        if name in self.declarations:
            return name
        members = {k: v for k, v in self.properties(schema).items() if k not in omitted}
        bases = []
        for included in schema.get("include", []):
            base = self.definitions[included]
            inherited = self.properties(base)
            # A TypedDict can neither drop nor change a key of its base.
            if all(members.get(key) is value for key, value in inherited.items()):
                bases.append(self.typed_dict(camel_case(included), base, in_patch))
                members = {key: value for key, value in members.items() if key not in inherited}
        body = docstring(schema.get("description", ""))
        for key, value in members.items():
            body += self.member(key, value, stem, in_patch)
        head = f"class {name}({', '.join(bases or ['TypedDict'])}, total=False):"
        self.declarations[name] = "\n".join([head, *(body or ["    pass"])])
        return name


def generate() -> str:
    table = json.loads((PROTOCOL / "commands.json").read_text())
    document = json.loads((PROTOCOL / "document.json").read_text())
    module = Module(document["definitions"] | table["definitions"])
    module.named("document", in_patch=True)
    module.named("variant", in_patch=False)
    module.named("batch_variant", in_patch=False)
    for method, command in table["commands"].items():
        params = {**command["params"], "description": command["summary"]}
        params["include"] = [*params.get("include", []), "authentication"]
        omitted = frozenset(OWN_ARGUMENTS.get(method, ()))
        module.typed_dict(camel_case(method) + "Params", params, False, omitted)
    source = "\n".join([HEAD, *module.declarations.values()])
    ruff = [sys.executable, "-m", "ruff", "format", "-"]
    return subprocess.check_output(ruff, input=source, encoding="utf-8", cwd=PROTOCOL.parent)


if __name__ == "__main__":
    sys.stdout.write(generate())
