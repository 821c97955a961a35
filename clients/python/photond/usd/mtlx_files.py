"""Makes a layer of a MaterialX file, which usd-core cannot read.

As with USD's own plug-in, each material is at /MaterialX/Materials/NAME, and has the inputs of its
surface shader, so that a stage can override them there.
"""

import functools
from collections.abc import Callable
from typing import Any

import MaterialX as mx
from pxr import Sdf, Tf, Usd, UsdShade

from .channel import ConversionError

_TYPES = {
    "boolean": "bool",
    "integer": "int",
    "float": "float",
    "color3": "color3f",
    "color4": "color4f",
    "vector2": "float2",
    "vector3": "float3",
    "vector4": "float4",
    "matrix33": "float[]",
    "matrix44": "float[]",
    "string": "string",
    "filename": "asset",
}
_FAULTS = (mx.Exception, mx.ExceptionParseError, mx.ExceptionFileMissing, LookupError, ValueError)
_MOST_INCLUDES = 1000


@functools.cache
def library() -> Any:
    """MaterialX's own definitions of nodes."""
    document = mx.createDocument()
    mx.loadLibraries(mx.getDefaultDataLibraryFolders(), mx.getDefaultDataSearchPath(), document)
    return document


def parse_value(port: Any) -> Any:
    """An input's value as a text, a number or a tuple of numbers; None if it has none."""
    text, kind = port.getValueString(), port.getType()
    if kind in ("string", "filename"):
        return port.getResolvedValueString()
    if not text or kind not in _TYPES:
        return None
    if kind == "boolean":
        return text == "true"
    numbers = tuple(float(word) for word in text.split(","))
    return int(numbers[0]) if kind == "integer" else numbers[0] if kind == "float" else numbers


def _usd_type(port: Any) -> Any:
    return Sdf.ValueTypeNames.Find(_TYPES.get(port.getType(), "token"))


class _MaterialWriter:
    def __init__(self, stage: Any, name: str) -> None:
        self._stage = stage
        path = f"/MaterialX/Materials/{Tf.MakeValidIdentifier(name)}"
        self.material = UsdShade.Material.Define(stage, path)

    def _write_input(self, port: Any, target: Any) -> None:
        for _ in range(100):  # Interface names may form a cycle.
            if not port.getInterfaceInput():
                break
            port = port.getInterfaceInput()
        output = port.getConnectedOutput()
        if node := port.getConnectedNode():
            is_of_graph = output and output.getParent().isA(mx.NodeGraph)
            name = (output if is_of_graph else port).getOutputString() or "out"
            target.ConnectToSource(self.write_node(node).CreateOutput(name, _usd_type(port)))
        elif (value := parse_value(port)) is not None:
            target.Set(value)
            if port.getActiveColorSpace() and port.getType() in ("color3", "color4", "filename"):
                target.GetAttr().SetColorSpace(port.getActiveColorSpace())

    def write_node(self, node: Any, is_surface: bool = False) -> Any:
        names = [Tf.MakeValidIdentifier(name) for name in node.getNamePath().split("/")]
        path = self.material.GetPath().AppendPath("/".join(names))
        if shader := UsdShade.Shader.Get(self._stage, path):
            return shader
        if len(names) > 1:
            UsdShade.NodeGraph.Define(self._stage, path.GetParentPath())
        shader = UsdShade.Shader.Define(self._stage, path)
        definition = node.getNodeDef()
        shader.CreateIdAttr(definition.getName() if definition else node.getCategory())
        for port in definition.getActiveInputs() if definition and is_surface else ():
            interface = self.material.CreateInput(port.getName(), _usd_type(port))
            shader.CreateInput(port.getName(), _usd_type(port)).ConnectToSource(interface)
        for port in node.getInputs():
            target = shader.CreateInput(port.getName(), _usd_type(port))
            has_interface = is_surface and self.material.GetInput(port.getName())
            self._write_input(port, has_interface or target)
        return shader


def _read_document(data: bytes, include: Callable[[str], bytes]) -> Any:
    options = mx.XmlReadOptions()
    included: set[str] = set()

    def read_include(document: Any, name: Any, *_: Any) -> None:
        if name.asString() in included or len(included) >= _MOST_INCLUDES:
            return
        included.add(name.asString())
        if text := include(name.asString()):
            mx.readFromXmlString(document, text.decode("utf-8-sig"), readOptions=options)

    options.readXIncludeFunction = read_include
    document = mx.createDocument()
    mx.readFromXmlString(document, data.decode("utf-8-sig", "replace"), readOptions=options)
    own = {definition.getNodeString() for definition in document.getNodeDefs()}
    document.setDataLibrary(library())
    for graph in [document, *document.getNodeGraphs()] if own else ():
        graph.flattenSubgraphs("", lambda node: node.getCategory() in own)
    return document


def fill_layer(layer: Any, data: bytes, include: Callable[[str], bytes]) -> None:
    """`include` reads a file that the document includes."""
    stage = Usd.Stage.Open(layer)
    stage.SetDefaultPrim(stage.DefinePrim("/MaterialX"))
    stage.DefinePrim("/MaterialX/Materials")
    try:
        document = _read_document(data, include)
        for node in document.getMaterialNodes():
            writer = _MaterialWriter(stage, node.getName())
            for kind in ("surface", "displacement"):
                for source in mx.getShaderNodes(node, f"{kind}shader")[:1]:
                    shader = writer.write_node(source, is_surface=kind == "surface")
                    output = writer.material.CreateOutput(f"mtlx:{kind}", Sdf.ValueTypeNames.Token)
                    output.ConnectToSource(shader.CreateOutput("out", Sdf.ValueTypeNames.Token))
    except (*_FAULTS, RecursionError) as error:
        raise ConversionError(f"it cannot be read as MaterialX: {error}") from None
