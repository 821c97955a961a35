"""UsdLux. A light's `intensity` is radiance, which `normalize` divides by the light's size."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from pxr import Usd, UsdLux

from . import polygons, shapes, transforms
from .channel import Array, ConversionError, Json
from .domes import Dome
from .model import Model
from .network import color_space_of, to_linear
from .signals import Image, UnmappedError
from .textures import MissingImageError, Textures

_FORWARD = [0, 0, -1]
_WIDEST_SPOT = 60  # In degrees. A narrower cone makes an area light a spot.


class _Light:
    """A light's inputs at one time."""

    def __init__(self, model: Model, prim: Any, time: float) -> None:
        self.model, self.prim, self.time = model, prim, time
        self.stretch = np.linalg.norm(transforms.to_stage(prim, time), axis=1)  # Along each axis.

    def attribute(self, name: str) -> Any:
        """Before USD 21.02, the inputs had no prefix."""
        new, old = self.prim.GetAttribute(f"inputs:{name}"), self.prim.GetAttribute(name)
        return old if old and not (new and new.HasAuthoredValue()) else new

    def get(self, name: str, default: Any = 0) -> Any:
        attribute = self.attribute(name)
        value = attribute.Get(self.time) if attribute else None
        return default if value is None else value

    def length(self, name: str) -> float:
        return min(abs(float(np.nan_to_num(self.get(name)))), 1e12)

    def color(self) -> Array:
        color, space = (
            np.array(self.get("color", (1, 1, 1)), float),
            color_space_of(self.attribute("color")),
        )
        color = color if space == "auto" else to_linear(color, space)
        if self.get("enableColorTemperature"):
            color *= UsdLux.BlackbodyTemperatureAsRgb(self.get("colorTemperature", 6500))
        return np.asarray(np.nan_to_num(color).clip(0, 1e9))

    def radiance(self, size: float) -> float:
        """`size` is the light's area in the stage's units, or a distant light's solid angle."""
        value = self.get("intensity") * 2.0 ** min(self.get("exposure"), 100)
        return float(value / size if self.get("normalize") and size > 0 else value)

    def emission(self, intensity: float) -> Json:
        return {
            "color": self.color().tolist(),
            "intensity": float(np.nan_to_num(intensity).clip(0, 1e18)),
        }

    def cone(self) -> tuple[float, float] | None:
        """The angles at which the light starts to fade, and is gone."""
        outer = max(0.0, self.get("shaping:cone:angle", 180))
        softness = min(max(0.0, self.get("shaping:cone:softness")), 1)
        # ShapingAPI's default of 90 degrees would halve a sphere that never asked for a cone.
        is_cut = outer < 90 or (
            outer == 90 and self.attribute("shaping:cone:angle").HasAuthoredValue()
        )
        return (outer * (1 - softness), outer) if is_cut else None

    def image(self) -> Image | None:
        asset = self.model.layers.asset(self.get("texture:file", None))
        return Image(asset, color_space_of(self.attribute("texture:file")), None) if asset else None

    def punctual(self, intensity: float, radius: float) -> Json:
        """The radiant intensity and the radius are in the stage's units."""
        unit = self.model.unit
        values = {
            "type": "point",
            **self.emission(intensity * unit**2),
            "radius": min(radius * unit, 1e12),
        }
        if cone := self.cone():
            values |= {"type": "spot", "direction": _FORWARD}
            values |= {"inner_cone_angle": cone[0], "outer_cone_angle": cone[1]}
        return values


def _sphere(light: _Light) -> Json:
    radius = light.length("radius") * float(np.cbrt(light.stretch.prod()))
    disc = math.pi * radius**2
    intensity = light.radiance(4 * disc) * disc if disc else light.radiance(0) / 4
    return light.punctual(intensity, 0 if light.get("treatAsPoint") else radius)


def _flat(light: _Light) -> Json:
    is_disc = light.prim.IsA(UsdLux.DiskLight)
    sides = (
        [2 * light.length("radius")] * 2
        if is_disc
        else [light.length("width"), light.length("height")]
    )
    area = float(np.prod(sides * light.stretch[:2])) * (math.pi / 4 if is_disc else 1)
    radiance, cone = light.radiance(area), light.cone()
    if not area:
        return light.punctual(0, 0)
    if cone and cone[1] <= _WIDEST_SPOT:
        light.model.warn(light.prim, "its cone makes it a spot, which mirrors do not show")
        return light.punctual(radiance * area, math.sqrt(area / math.pi))
    values: Json = {"type": "area", "shape": "disc" if is_disc else "rectangle", "size": sides}
    if cone and cone[0] < 90:
        light.model.warn(light.prim, "its cone is approximated by a `spread` of the same power")
        radiance *= math.sin(math.radians(sum(cone) / 2)) ** 2
        values["spread"] = 2 * cone[1]
    return values | {"direction": _FORWARD, "up": [0, 1, 0], **light.emission(radiance)}


def _distant(light: _Light) -> Json:
    angle, gain = light.length("angle"), 1
    # Blender writes half of its sun's angle, and a quarter of its strength.
    if light.model.stage.GetRootLayer().documentation.startswith("Blender v"):
        angle, gain = 2 * angle, 4
    size = math.pi * math.sin(math.radians(min(angle / 2, 90))) ** 2
    irradiance = gain * light.radiance(size) * (size or 1)
    return {
        "type": "sun",
        "direction": _FORWARD,
        "angle": min(angle, 90),
        **light.emission(irradiance),
    }


def mesh_radiance(model: Model, prim: Any) -> tuple[Array, bool]:
    """For a gprim that is a light. Also says whether its material's emission tints the light."""
    light, area = _Light(model, prim, model.timeline.rest), 0.0
    if light.get("normalize") and prim.GetTypeName() == "Mesh":
        sizes, vertices, points = (
            np.array(prim.GetAttribute(it).Get(light.time))
            for it in ("faceVertexCounts", "faceVertexIndices", "points")
        )
        starts = np.cumsum(sizes) - sizes
        corners = (
            points[vertices] - points[vertices[starts]].repeat(sizes, 0)
        ) @ transforms.to_stage(prim, light.time)
        area = float(np.linalg.norm(np.cross(corners, np.roll(corners, -1, 0)), axis=1).sum() / 2)
    elif light.get("normalize"):
        model.warn(prim, "`normalize` is ignored on a light that is a shape, points or curves")
    tints = light.get("light:materialSyncMode", "") == "materialGlowTintsLight"
    return light.color() * light.radiance(area), tints


class Lights:
    def __init__(self, model: Model, textures: Textures) -> None:
        self._model = model
        self._textures = textures
        self._linked: list[tuple[Json, Any]] = []
        self._instancers: dict[int, Any] = {}  # By node: the path of the outermost instancer.
        self._has_dome = False

    def add(self, prim: Any, node: int) -> None:
        light = _Light(self._model, prim, self._model.timeline.rest)
        kind = prim.GetTypeName()
        readers = {"SphereLight": _sphere, "DistantLight": _distant}
        readers |= {"RectLight": _flat, "DiskLight": _flat}
        if kind == "PortalLight":  # It only guides the sampling of a dome.
            return
        if kind == "CylinderLight" or (kind == "RectLight" and light.image()):
            self._add_emitter(light, node)
        elif kind in ("DomeLight", "DomeLight_1"):
            self._add_dome(light, node)
        elif kind in readers:
            self._add_light(light, node, readers[kind])
        else:
            raise ConversionError(f"a light of the type {kind} is not supported")
        self._warn_of_ignored_inputs(light)

    def _add_light(self, light: _Light, node: int, read: Callable[[_Light], Json]) -> Json:
        model, prim = self._model, light.prim
        entry: Json = {"name": str(prim.GetPath()), "node": node, "values": read(light)}
        if hidden := self._visibility(light):
            entry["values"]["visibility"] = hidden
        times = model.timeline.curve_times(prim.GetAuthoredAttributes())
        if keyframes := model.timeline.keyframes(times, lambda it: read(_Light(model, prim, it))):
            entry["keyframes"] = keyframes
        model.lights.append(entry)
        if not _includes_all(UsdLux.LightAPI(prim).GetLightLinkCollectionAPI()):
            self._linked.append((entry, prim))
        return entry

    def _visibility(self, light: _Light) -> Json:
        keys = {"diffuse": "diffuse", "glossy": "specular", "shadow": "shadow:enable"}
        return {key: False for key, name in keys.items() if light.get(name, 1) == 0}

    def _add_dome(self, light: _Light, node: int) -> None:
        model, image = self._model, light.image()
        dome = Dome(model, light.prim)
        if light.get("texture:format", "automatic") not in ("automatic", "latlong"):
            raise ConversionError("only a dome in latitude and longitude is supported")

        def read(at: _Light) -> Json:
            return {
                "type": "dome",
                **at.emission(at.radiance(1)),
                "rotation": dome.rotation(at.time),
            }

        entry = self._add_light(light, node, read)
        try:
            if image:
                entry["picture"] = dome.picture(self._textures, image)
        except (MissingImageError, UnmappedError) as error:
            model.warn(light.prim, f"it has no picture{': ' if str(error) else ''}{error}")
        if light.prim.GetAttribute("visibility").Get(light.time) != "invisible":
            if self._has_dome:
                model.warn(light.prim, "of several domes, only one shines")
            self._has_dome = True

    def _add_emitter(self, light: _Light, node: int) -> None:
        """An emitting mesh, for the lights that the renderer has no type for."""
        model, prim, maps = self._model, light.prim, {}
        if prim.GetTypeName() == "CylinderLight":
            radius, length = light.length("radius"), light.length("length")
            mesh, axis = shapes.revolve([(radius, -length / 2, 0), (radius, length / 2, 0)]), "X"
            area = 2 * math.pi * radius * length * light.stretch[0] * light.stretch[1:].mean()
        else:
            width, height = light.length("width"), light.length("height")
            positions, normals, uvs, quads = shapes.rectangle(width, height)
            mesh, axis = (positions * (-1, 1, 1), -normals, uvs, quads), "Z"
            area = width * height * light.stretch[:2].prod()
            try:
                if image := light.image():
                    maps["emissive_texture"] = {"picture": self._textures.file(image)}
            except MissingImageError:
                pass
        if not area:
            return
        emission = np.nan_to_num(light.color() * light.radiance(area)).clip(0, 1e18).tolist()
        values = {"base_color": [0, 0, 0], "specular": 0, "emission": emission}
        material = model.add_material(str(prim.GetPath()), values, maps=maps)
        model.meshes.append(
            polygons.to_submeshes(model.importer, shapes.to_polygons(mesh, material, axis))
        )
        model.nodes[node]["mesh"] = len(model.meshes) - 1
        hidden = {"camera": False, "shadow": False}
        model.nodes[node]["values"]["visibility"] = hidden | self._visibility(light)
        is_plain = (
            _includes_all(UsdLux.LightAPI(prim).GetLightLinkCollectionAPI()) and not light.cone()
        )
        if not is_plain or model.timeline.curve_times(
            prim.GetAuthoredPropertiesInNamespace("inputs")
        ):
            model.warn(prim, "it is an emitting mesh, without a cone, links or changes over time")

    def _warn_of_ignored_inputs(self, light: _Light) -> None:
        schema = UsdLux.LightAPI(light.prim)
        usual: dict[str, tuple[Any, ...]] = {
            "diffuse": (1, 0),
            "specular": (1, 0),
            "shaping:focus": (0,),
            "shadow:color": ((0, 0, 0),),
            "shadow:distance": (-1,),
        }
        ignored = [
            name for name, values in usual.items() if light.get(name, values[0]) not in values
        ]
        if self._model.layers.asset(light.get("shaping:ies:file", None)):
            ignored.append("shaping:ies:file")
        if 90 < light.get("shaping:cone:angle", 180) < 180 and light.prim.IsA(UsdLux.SphereLight):
            ignored.append("a cone wider than 90 degrees")
        if schema.GetFiltersRel().GetTargets():
            ignored.append("light:filters")
        if not _includes_all(schema.GetShadowLinkCollectionAPI()):
            ignored.append("collection:shadowLink")
        if ignored:
            self._model.warn(light.prim, f"these are ignored: {', '.join(ignored)}")

    def note_instancer(self, prim: Any, nodes: Iterable[int]) -> None:
        self._instancers |= dict.fromkeys(nodes, prim.GetPath())

    def link(self) -> None:
        """Call this once all nodes have their meshes."""
        nodes = self._model.nodes
        paths = {
            i: self._instancers.get(i) or node["name"].partition("@")[0]
            for i, node in enumerate(nodes if self._linked else ())
            if "mesh" in node
        }
        for entry, prim in self._linked:
            query = UsdLux.LightAPI(prim).GetLightLinkCollectionAPI().ComputeMembershipQuery()
            members = Usd.CollectionAPI.ComputeIncludedPaths(
                query, self._model.stage, Usd.TraverseInstanceProxies()
            )
            names = set(map(str, members))
            lit = [i for i, path in paths.items() if str(path) in names]
            if len(lit) < len(paths):
                is_few = 0 < 2 * len(lit) <= len(paths)
                entry["include" if is_few else "exclude"] = (
                    lit if is_few else sorted(set(paths) - set(lit))
                )


def _includes_all(collection: Any) -> bool:
    has_expression = collection.GetMembershipExpressionAttr().HasAuthoredValue()
    includes_root = collection.GetIncludeRootAttr().Get()
    return bool(
        includes_root and not has_expression and not collection.GetExcludesRel().GetTargets()
    )
