"""Writes the text of USD stages."""


def usda(body: str, metadata: str = "metersPerUnit = 1") -> str:
    """A layer's text. " | " stands for the end of a line, which USD needs between statements."""
    return f"#usda 1.0\n(\n{metadata}\n)\n{body}\n".replace(" | ", "\n")


def prim(kind: str, name: str, *lines: str, metadata: str = "", at: object = None) -> str:
    if at is not None:
        lines += (
            f"double3 xformOp:translate = {at}",
            'token[] xformOpOrder = ["xformOp:translate"]',
        )
    return f'def {kind} "{name}" (\n{metadata}\n)\n{{\n' + "\n".join(lines) + "\n}\n"


def square(name: str, *lines: str, material: str = "", **more: object) -> str:
    """From -1 to 1 in X and Y, facing +Z, with `st` from 0 to 1."""
    if material:
        lines += (f"rel material:binding = <{material}>",)
        more["metadata"] = 'prepend apiSchemas = ["MaterialBindingAPI"]'
    return prim(
        "Mesh",
        name,
        "point3f[] points = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]",
        "int[] faceVertexCounts = [4] | int[] faceVertexIndices = [0, 1, 2, 3]",
        'texCoord2f[] primvars:st = [(0, 0), (1, 0), (1, 1), (0, 1)] (interpolation = "vertex")',
        'token subdivisionScheme = "none"',
        *lines,
        **more,
    )


def shader(name: str, identifier: str, *lines: str) -> str:
    return prim("Shader", name, f'token info:id = "{identifier}"', *lines)


def material(name: str, identifier: str, *lines: str, nodes: str = "") -> str:
    """A material at the stage's top. "<~" in its lines starts a path below the material."""
    context = "mtlx:" if identifier.startswith("ND_") else ""
    output = f"token outputs:{context}surface.connect = <~S.outputs:surface>"
    surface = shader("S", identifier, "token outputs:surface", *lines)
    return prim("Material", name, output, surface, nodes).replace("<~", f"</{name}/")
