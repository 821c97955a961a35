"""What a build offers to the programs that use it, read from the build itself."""

import importlib
import inspect
import json
import re
import subprocess
import sys

from documents import BALL, ENDLESS, SMALL
from harness import BINARIES, Daemon, ask_http

JSON_BODY = {"Content-Type": "application/json"}
FAILING_REQUESTS = {
    "not JSON": "{]",
    "not a request": {"method": 1},
    "unknown method": {"method": "no.such.method"},
    "wrong parameter": {"method": "view.set", "params": {"spp": 0}},
    "no such scene": {"method": "scene.get", "params": {"scene": "none"}},
    "wrong upload": {"method": "asset.put", "params": {"hash": "sha256:" + "0" * 64, "data": ""}},
    "too large": {"method": "render", "params": {"width": 65500, "height": 65500}},
    "other hash": {"method": "scene.get", "params": {"if_hash": "0"}},
    "too slow": {"method": "render", "params": {**ENDLESS, "timeout": 0.001}},
}
ROUTES = ["/", "/ws", "/rpc", "/healthz", "/metrics"]
ROUTES += [f"/frame.{suffix}" for suffix in ("png", "jpg", "exr", "hdr", "npy")]


def without_prose(schema):
    kept = {key: value for key, value in schema.items() if key not in ("description", "title")}
    for key in ("items", "additionalProperties"):
        if isinstance(kept.get(key), dict):
            kept[key] = without_prose(kept[key])
    if "anyOf" in kept:
        kept["anyOf"] = [without_prose(choice) for choice in kept["anyOf"]]
    if "properties" in kept:
        kept["properties"] = {k: without_prose(v) for k, v in kept["properties"].items()}
    return kept


def schemas(client):
    described = client.call("rpc.discover")
    found = {"document": described["components"]["schemas"]["document"]}
    for method in described["methods"]:
        found[f"{method['name']} params"] = {
            "type": "object",
            "properties": {param["name"]: param["schema"] for param in method["params"]},
            "required": [param["name"] for param in method["params"] if param.get("required")],
        }
        found[f"{method['name']} result"] = method["result"]["schema"]
    return {name: without_prose(schema) for name, schema in found.items()}


def key_paths(value, path):
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in key_paths(item, f"{path}.{key}")}
    return {path}


def reply_fields(daemon, client):
    """Of the replies and events whose schemas do not list every field."""
    client.call("checkpoint.save")
    replies = {method: client.call(method) for method in ("hello", "checkpoint.list", "view.get")}
    replies["scene.load"] = client.call("scene.load", document=BALL)
    replies["render"] = client.call("render", **SMALL, outputs=[{}])
    with daemon.connect() as other:
        other.send("render", **ENDLESS, progress=True)
        while "spp" not in (event := other.read()["params"]):
            pass
        replies |= {"progress": event, "status": client.call("status")}
    return sorted(path for name, reply in replies.items() for path in key_paths(reply, name))


def http_facts(host):
    facts = []
    for route in ROUTES:
        response, _ = ask_http(host, "GET", route)
        facts.append(f"GET {route}: {response.status} {response.getheader('Content-Type')}")
    for name, request in {"hello": {"method": "hello"}, **FAILING_REQUESTS}.items():
        text = request if isinstance(request, str) else json.dumps(request)
        response, body = ask_http(host, "POST", "/rpc", text, JSON_BODY)
        fact = f"POST /rpc, {name}: {response.status}"
        if error := json.loads(body).get("error"):
            fact += f" {error['code']} {error['data']['kind']} {error['data']['retryable']}"
        facts.append(fact)
    return facts


def metrics(host):
    text = ask_http(host, "GET", "/metrics")[1].decode()
    text = re.sub(r'(version|device_name)="[^"]*"', r"\1", text)
    series = re.findall(r"^(\w.*) \S+$", text, re.MULTILINE)
    return series + re.findall(r"^# TYPE (.*)", text, re.MULTILINE)


def served(folder):
    """Everything that is asked of a running daemon."""
    listeners = ("--listen", f"unix:{folder}/p.sock", "--listen", "http:127.0.0.1:0")
    with Daemon(*listeners, "--state", folder / "state") as daemon, daemon.connect() as client:
        host = daemon.addresses[1].removeprefix("http:")
        client.call("scene.load", document=BALL)
        client.call("view.set", **SMALL)
        return {
            "schemas": schemas(client),
            "reply fields": reply_fields(daemon, client),
            "http": http_facts(host),
            "metrics": metrics(host),
        }


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def flags_in(text):
    return sorted(set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text)))


def declared(source):
    """Everything that is read from the programs' help, the library and the folder `source`."""
    usage = output_of(BINARIES / "photond", "--help")
    defaults = re.findall(r"^ +(--\S+) .*\((\w+)\)$", usage, re.MULTILINE)
    header = re.sub(r"/\*.*?\*/", "", (source / "clients/c/photon.h").read_text(), flags=re.DOTALL)
    declarations = re.findall(
        r"^(?:typedef struct \{[^}]*)?[a-z}][^;{\n]*(?:\n [^;]*)?;", header, re.MULTILINE
    )
    symbols = output_of("nm", "--dynamic", "--defined-only", BINARIES.parent / "libphoton.so.0")
    errors = re.findall(r'X\(\w+, "(\w+)", (-\d+), (\w+)\)', (source / "base/error.h").read_text())
    cluster = output_of(
        sys.executable, "-B", "-m", "photond.cluster", "--help", cwd=source / "clients/python"
    )
    config = (source / "config/photond.conf").read_text()
    return {
        "photond flags": flags_in(usage) + [f"{flag} ({value})" for flag, value in defaults],
        "photonctl flags": flags_in(output_of(BINARIES / "photonctl", "--help")),
        "cluster flags": flags_in(cluster),
        "config keys": sorted(set(re.findall(r"^#(\w+) =", config, re.MULTILINE))),
        "error codes": [" ".join(error) for error in errors],
        "C declarations": [" ".join(declaration.split()) for declaration in declarations],
        "C symbols": re.findall(r" T (\w+)", symbols),
    }


def parameters(function):
    """Each as [name, kind], and then its default if it has one."""
    found = []
    for p in inspect.signature(function).parameters.values():
        default = [] if p.default is p.empty else [re.sub(r" at 0x\w+", "", repr(p.default))]
        found.append([p.name, p.kind.name, *default])
    return found


def class_members(cls):
    """The public members that the package defines: a method's parameters, and None for others."""
    found = {}
    for base in reversed(cls.__mro__[:-1]):
        found[f"(is a {base.__name__})"] = None
        if not base.__module__.startswith("photond"):
            continue
        assigned = re.findall(r"self\.(\w+)(?::[^=\n]+)? = ", inspect.getsource(base))
        fields = dict.fromkeys([*assigned, *inspect.get_annotations(base)])
        for name, member in {**fields, **vars(base)}.items():
            special = name in ("__init__", "__enter__", "__exit__", "__getitem__", "_repr_png_")
            if special or not name.startswith("_"):
                found[name] = parameters(member) if inspect.isfunction(member) else None
    return found


def python_api():
    found = {}
    for module in map(importlib.import_module, ("photond", "photond.cluster")):
        for name in module.__all__:
            item, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isclass(item):
                found |= {f"{path}.{key}": value for key, value in class_members(item).items()}
            elif inspect.isfunction(item):
                found[path] = parameters(item)
    return found
