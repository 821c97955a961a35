"""The protocol's parameters and documents, as types for editors and type checkers.

`./dev docs` generates this file from protocol/commands.json and protocol/document.json.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NewType, SupportsFloat, SupportsIndex, TypedDict

from .files import AnyPath
from .values import Array, Boolean, Unchecked

UpAxis = Literal["y", "z"]
TextureColorSpace = Literal[
    "srgb",
    "linear",
    "raw",
    "acescg",
    "aces2065-1",
    "display_p3",
    "sRGB",
    "Raw",
    "ACEScg",
    "ACES2065-1",
    "srgb_texture",
    "lin_rec709",
    "lin_srgb",
    "g18_rec709",
    "g22_rec709",
    "g24_rec709",
    "rec709_display",
    "lin_ap0",
    "lin_ap1",
    "g22_ap1",
    "srgb_ap1",
    "srgb_displayp3",
    "srgb_p3d65",
    "lin_displayp3",
    "lin_p3d65",
    "lin_rec2020",
    "adobergb",
    "lin_adobergb",
]
Wrap = Literal["repeat", "clamp", "mirror"]


class TexturePatch(TypedDict, total=False):
    """A picture on a surface. Coordinates are glTF's: (0, 0) is its top left corner."""

    file: AnyPath | Array | None
    """A PNG, JPEG, WebP, TIFF, TGA, BMP, Radiance HDR or EXR; or an NPY of shape (h, w),
    (h, w, 3) or (h, w, 4). `<UDIM>` in its name stands for the numbers of its tiles."""
    color_space: TextureColorSpace | None
    """What its values stand for. By default a map of data is raw, and a map of colours is
    sRGB, or linear if it holds floats, with an EXR's own chromaticities."""
    tex_coord: SupportsIndex | None
    """Which of the mesh's two sets of coordinates."""
    wrap_u: Wrap | None
    """What lies beyond the left and right edges."""
    wrap_v: Wrap | None
    """What lies beyond the top and bottom edges."""
    filter: Literal["linear", "nearest"] | None
    """Between texels."""
    scale: Sequence[SupportsFloat] | Array | None
    """Multiplies the coordinates first."""
    rotation: SupportsFloat | None
    """Then turns them by this many degrees, as KHR_texture_transform does."""
    offset: Sequence[SupportsFloat] | Array | None
    """Then is added to them."""


class Texture(TypedDict, total=False):
    """A picture on a surface. Coordinates are glTF's: (0, 0) is its top left corner."""

    file: AnyPath | Array
    """A PNG, JPEG, WebP, TIFF, TGA, BMP, Radiance HDR or EXR; or an NPY of shape (h, w),
    (h, w, 3) or (h, w, 4). `<UDIM>` in its name stands for the numbers of its tiles."""
    color_space: TextureColorSpace
    """What its values stand for. By default a map of data is raw, and a map of colours is
    sRGB, or linear if it holds floats, with an EXR's own chromaticities."""
    tex_coord: SupportsIndex
    """Which of the mesh's two sets of coordinates. Default: `0`."""
    wrap_u: Wrap
    """What lies beyond the left and right edges. Default: `'repeat'`."""
    wrap_v: Wrap
    """What lies beyond the top and bottom edges. Default: `'repeat'`."""
    filter: Literal["linear", "nearest"]
    """Between texels. Default: `'linear'`."""
    scale: Sequence[SupportsFloat] | Array
    """Multiplies the coordinates first. Default: `[1, 1]`."""
    rotation: SupportsFloat
    """Then turns them by this many degrees, as KHR_texture_transform does. Default: `0`."""
    offset: Sequence[SupportsFloat] | Array
    """Then is added to them. Default: `[0, 0]`."""


class MaterialPatch(TypedDict, total=False):
    """glTF's metallic-roughness material. For a material of a file, the file's values are
    the defaults, and `false` removes one of its textures."""

    base_color: Sequence[SupportsFloat] | Array | None
    """Linear RGB, and alpha."""
    metallic: SupportsFloat | None
    """1 is a metal."""
    roughness: SupportsFloat | None
    """GGX alpha is its square."""
    specular: SupportsFloat | None
    """Scales the reflection of a non-metal. With 0, and `metallic` 0, the surface is
    Lambert's."""
    specular_color: Sequence[SupportsFloat] | Array | None
    """Tints that reflection where it is seen head on."""
    ior: SupportsFloat | None
    """The index of refraction."""
    transmission: SupportsFloat | None
    """1 is glass."""
    thickness: SupportsFloat | None
    """0 makes glass a thin wall. Anything else makes it a solid."""
    attenuation_color: Sequence[SupportsFloat] | Array | None
    """What white light becomes after `attenuation_distance` in a solid."""
    attenuation_distance: SupportsFloat | None
    """Without it, nothing is absorbed."""
    scatter_albedo: Sequence[SupportsFloat] | Array | None
    """The share of the attenuated light that is scattered and not absorbed: milk, wax,
    jade."""
    scatter_anisotropy: SupportsFloat | None
    """Henyey-Greenstein's g: above 0, light scatters forwards."""
    dispersion: SupportsFloat | None
    """20 over the Abbe number of a solid."""
    diffuse_transmission: SupportsFloat | None
    """The share of the diffuse light that comes out of the other side: paper, leaves."""
    diffuse_transmission_color: Sequence[SupportsFloat] | Array | None
    """The colour of that light."""
    clearcoat: SupportsFloat | None
    """A varnish with an index of 1.5, over all else."""
    clearcoat_roughness: SupportsFloat | None
    """The varnish's roughness."""
    sheen_color: Sequence[SupportsFloat] | Array | None
    """The glow of cloth at a slant."""
    sheen_roughness: SupportsFloat | None
    """How far that glow spreads."""
    anisotropy_strength: SupportsFloat | None
    """Stretches highlights along the tangent, as on brushed metal. Glass ignores it."""
    anisotropy_rotation: SupportsFloat | None
    """Turns that direction counter-clockwise, in degrees."""
    iridescence: SupportsFloat | None
    """A thin film, as on a soap bubble."""
    iridescence_ior: SupportsFloat | None
    """The film's index."""
    iridescence_thickness_minimum: SupportsFloat | None
    """In nanometres, where `iridescence_thickness_texture` is 0."""
    iridescence_thickness_maximum: SupportsFloat | None
    """Where it is 1, or if there is none."""
    multiple_scattering: Boolean | None
    """Keeps the light that bounces more than once between facets. False darkens rough metal
    and glass, as in renderers that leave it out."""
    subsurface: SupportsFloat | None
    """The share of the diffuse light that scatters below the surface before it comes out:
    skin, wax, marble."""
    subsurface_radius: Sequence[SupportsFloat] | Array | None
    """The mean free path of red, green and blue below the surface, in scene units."""
    subsurface_anisotropy: SupportsFloat | None
    """Henyey-Greenstein's g below the surface."""
    hair: Boolean | None
    """On curves, Chiang's hair model. `base_color` is the colour of a mass of it, and
    `roughness` spreads highlights along the strands."""
    hair_radial_roughness: SupportsFloat | None
    """Spreads light round the strands."""
    hair_cuticle_angle: SupportsFloat | None
    """The tilt of the scales in degrees, which moves the white highlight towards the
    root."""
    hair_melanin: SupportsFloat | None
    """Pigment beside `base_color`, as in Blender: 0.25 is blond, 0.75 brown and 1 black."""
    hair_redness: SupportsFloat | None
    """The share of that pigment that is the red pheomelanin."""
    unlit: Boolean | None
    """The camera and mirrors see `base_color` as it is."""
    shadow_catcher: Boolean | Literal["front"] | None
    """The camera sees the background here, with the shadows and light that other objects
    cast on this surface. With "front", rays pass through its back, so that a floor hides
    nothing from below."""
    id: SupportsIndex | None
    """Its value in the `material_id` pass. By default, a hash of its key."""
    emission: Sequence[SupportsFloat] | Array | None
    """Radiance."""
    group: str | None
    """The light group of its `emission`."""
    double_sided: Boolean | None
    """Emit from the back too. Every surface reflects on both sides."""
    alpha_mode: Literal["opaque", "mask", "blend"] | None
    """Alpha is ignored, or cuts holes, or is the chance that a ray stops."""
    alpha_cutoff: SupportsFloat | None
    """With `mask`, the surface is there where alpha is at least this."""
    base_color_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """sRGB and alpha; multiplies `base_color`."""
    metallic_roughness_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Linear; blue multiplies `metallic`, and green `roughness`."""
    emissive_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """sRGB; multiplies `emission`."""
    normal_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """A tangent-space normal map, with green up."""
    normal_scale: SupportsFloat | None
    """Multiplies its slopes."""
    bump_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Red is a height, whose slopes add to those of `normal_texture`."""
    bump_height: SupportsFloat | None
    """How far white is above black, in scene units."""
    alpha_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Its alpha, or its green if it is opaque, multiplies alpha."""
    metallic_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Blue multiplies `metallic`."""
    roughness_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Green multiplies `roughness`."""
    glossiness_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Alpha multiplies 1 - `roughness`."""
    specular_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Alpha multiplies `specular`."""
    specular_color_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """sRGB; multiplies `specular_color`."""
    transmission_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Red multiplies `transmission`."""
    diffuse_transmission_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Alpha multiplies `diffuse_transmission`."""
    diffuse_transmission_color_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """sRGB; multiplies `diffuse_transmission_color`."""
    clearcoat_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Red multiplies `clearcoat`."""
    clearcoat_roughness_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Green multiplies `clearcoat_roughness`."""
    clearcoat_normal_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """The varnish's own normal map."""
    clearcoat_normal_scale: SupportsFloat | None
    """Multiplies its slopes."""
    sheen_color_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """sRGB; multiplies `sheen_color`."""
    sheen_roughness_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Alpha multiplies `sheen_roughness`."""
    anisotropy_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Red and green are the direction; blue multiplies `anisotropy_strength`."""
    iridescence_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Red multiplies `iridescence`."""
    iridescence_thickness_texture: TexturePatch | Texture | Unchecked | Literal[False] | None
    """Green goes from the least thickness to the most."""
    keyframes: Mapping[str, Any] | None
    """`time` in seconds, and a list of values for any of its numeric keys. `interpolation`
    is "linear" or "step"."""


class Material(TypedDict, total=False):
    """glTF's metallic-roughness material. For a material of a file, the file's values are
    the defaults, and `false` removes one of its textures."""

    base_color: Sequence[SupportsFloat] | Array
    """Linear RGB, and alpha. Default: `[0.8, 0.8, 0.8]`."""
    metallic: SupportsFloat
    """1 is a metal. Default: `0`."""
    roughness: SupportsFloat
    """GGX alpha is its square. Default: `0.5`."""
    specular: SupportsFloat
    """Scales the reflection of a non-metal. With 0, and `metallic` 0, the surface is
    Lambert's. Default: `1`."""
    specular_color: Sequence[SupportsFloat] | Array
    """Tints that reflection where it is seen head on. Default: `[1, 1, 1]`."""
    ior: SupportsFloat
    """The index of refraction. Default: `1.5`."""
    transmission: SupportsFloat
    """1 is glass. Default: `0`."""
    thickness: SupportsFloat
    """0 makes glass a thin wall. Anything else makes it a solid. Default: `1`."""
    attenuation_color: Sequence[SupportsFloat] | Array
    """What white light becomes after `attenuation_distance` in a solid. Default: `[1, 1,
    1]`."""
    attenuation_distance: SupportsFloat
    """Without it, nothing is absorbed."""
    scatter_albedo: Sequence[SupportsFloat] | Array
    """The share of the attenuated light that is scattered and not absorbed: milk, wax,
    jade. Default: `[0, 0, 0]`."""
    scatter_anisotropy: SupportsFloat
    """Henyey-Greenstein's g: above 0, light scatters forwards. Default: `0`."""
    dispersion: SupportsFloat
    """20 over the Abbe number of a solid. Default: `0`."""
    diffuse_transmission: SupportsFloat
    """The share of the diffuse light that comes out of the other side: paper, leaves.
    Default: `0`."""
    diffuse_transmission_color: Sequence[SupportsFloat] | Array
    """The colour of that light. Default: `[1, 1, 1]`."""
    clearcoat: SupportsFloat
    """A varnish with an index of 1.5, over all else. Default: `0`."""
    clearcoat_roughness: SupportsFloat
    """The varnish's roughness. Default: `0`."""
    sheen_color: Sequence[SupportsFloat] | Array
    """The glow of cloth at a slant. Default: `[0, 0, 0]`."""
    sheen_roughness: SupportsFloat
    """How far that glow spreads. Default: `0`."""
    anisotropy_strength: SupportsFloat
    """Stretches highlights along the tangent, as on brushed metal. Glass ignores it.
    Default: `0`."""
    anisotropy_rotation: SupportsFloat
    """Turns that direction counter-clockwise, in degrees. Default: `0`."""
    iridescence: SupportsFloat
    """A thin film, as on a soap bubble. Default: `0`."""
    iridescence_ior: SupportsFloat
    """The film's index. Default: `1.3`."""
    iridescence_thickness_minimum: SupportsFloat
    """In nanometres, where `iridescence_thickness_texture` is 0. Default: `100`."""
    iridescence_thickness_maximum: SupportsFloat
    """Where it is 1, or if there is none. Default: `400`."""
    multiple_scattering: Boolean
    """Keeps the light that bounces more than once between facets. False darkens rough metal
    and glass, as in renderers that leave it out. Default: `True`."""
    subsurface: SupportsFloat
    """The share of the diffuse light that scatters below the surface before it comes out:
    skin, wax, marble. Default: `0`."""
    subsurface_radius: Sequence[SupportsFloat] | Array
    """The mean free path of red, green and blue below the surface, in scene units. Default:
    `[0.01, 0.01, 0.01]`."""
    subsurface_anisotropy: SupportsFloat
    """Henyey-Greenstein's g below the surface. Default: `0`."""
    hair: Boolean
    """On curves, Chiang's hair model. `base_color` is the colour of a mass of it, and
    `roughness` spreads highlights along the strands. Default: `False`."""
    hair_radial_roughness: SupportsFloat
    """Spreads light round the strands. Default: `0.3`."""
    hair_cuticle_angle: SupportsFloat
    """The tilt of the scales in degrees, which moves the white highlight towards the root.
    Default: `2`."""
    hair_melanin: SupportsFloat
    """Pigment beside `base_color`, as in Blender: 0.25 is blond, 0.75 brown and 1 black.
    Default: `0`."""
    hair_redness: SupportsFloat
    """The share of that pigment that is the red pheomelanin. Default: `0`."""
    unlit: Boolean
    """The camera and mirrors see `base_color` as it is. Default: `False`."""
    shadow_catcher: Boolean | Literal["front"]
    """The camera sees the background here, with the shadows and light that other objects
    cast on this surface. With "front", rays pass through its back, so that a floor hides
    nothing from below. Default: `False`."""
    id: SupportsIndex
    """Its value in the `material_id` pass. By default, a hash of its key."""
    emission: Sequence[SupportsFloat] | Array
    """Radiance. Default: `[0, 0, 0]`."""
    group: str
    """The light group of its `emission`."""
    double_sided: Boolean
    """Emit from the back too. Every surface reflects on both sides. Default: `False`."""
    alpha_mode: Literal["opaque", "mask", "blend"]
    """Alpha is ignored, or cuts holes, or is the chance that a ray stops. Default:
    `'opaque'`."""
    alpha_cutoff: SupportsFloat
    """With `mask`, the surface is there where alpha is at least this. Default: `0.5`."""
    base_color_texture: Texture | Unchecked | Literal[False]
    """sRGB and alpha; multiplies `base_color`."""
    metallic_roughness_texture: Texture | Unchecked | Literal[False]
    """Linear; blue multiplies `metallic`, and green `roughness`."""
    emissive_texture: Texture | Unchecked | Literal[False]
    """sRGB; multiplies `emission`."""
    normal_texture: Texture | Unchecked | Literal[False]
    """A tangent-space normal map, with green up."""
    normal_scale: SupportsFloat
    """Multiplies its slopes. Default: `1`."""
    bump_texture: Texture | Unchecked | Literal[False]
    """Red is a height, whose slopes add to those of `normal_texture`."""
    bump_height: SupportsFloat
    """How far white is above black, in scene units. Default: `0.01`."""
    alpha_texture: Texture | Unchecked | Literal[False]
    """Its alpha, or its green if it is opaque, multiplies alpha."""
    metallic_texture: Texture | Unchecked | Literal[False]
    """Blue multiplies `metallic`."""
    roughness_texture: Texture | Unchecked | Literal[False]
    """Green multiplies `roughness`."""
    glossiness_texture: Texture | Unchecked | Literal[False]
    """Alpha multiplies 1 - `roughness`."""
    specular_texture: Texture | Unchecked | Literal[False]
    """Alpha multiplies `specular`."""
    specular_color_texture: Texture | Unchecked | Literal[False]
    """sRGB; multiplies `specular_color`."""
    transmission_texture: Texture | Unchecked | Literal[False]
    """Red multiplies `transmission`."""
    diffuse_transmission_texture: Texture | Unchecked | Literal[False]
    """Alpha multiplies `diffuse_transmission`."""
    diffuse_transmission_color_texture: Texture | Unchecked | Literal[False]
    """sRGB; multiplies `diffuse_transmission_color`."""
    clearcoat_texture: Texture | Unchecked | Literal[False]
    """Red multiplies `clearcoat`."""
    clearcoat_roughness_texture: Texture | Unchecked | Literal[False]
    """Green multiplies `clearcoat_roughness`."""
    clearcoat_normal_texture: Texture | Unchecked | Literal[False]
    """The varnish's own normal map."""
    clearcoat_normal_scale: SupportsFloat
    """Multiplies its slopes. Default: `1`."""
    sheen_color_texture: Texture | Unchecked | Literal[False]
    """sRGB; multiplies `sheen_color`."""
    sheen_roughness_texture: Texture | Unchecked | Literal[False]
    """Alpha multiplies `sheen_roughness`."""
    anisotropy_texture: Texture | Unchecked | Literal[False]
    """Red and green are the direction; blue multiplies `anisotropy_strength`."""
    iridescence_texture: Texture | Unchecked | Literal[False]
    """Red multiplies `iridescence`."""
    iridescence_thickness_texture: Texture | Unchecked | Literal[False]
    """Green goes from the least thickness to the most."""
    keyframes: Mapping[str, Any]
    """`time` in seconds, and a list of values for any of its numeric keys. `interpolation`
    is "linear" or "step"."""


class SpherePatch(TypedDict, total=False):
    """An exact sphere. Its front is its outside."""

    center: Sequence[SupportsFloat] | Array | None
    """Its centre."""
    radius: SupportsFloat | None
    """Its radius."""


class Sphere(TypedDict, total=False):
    """An exact sphere. Its front is its outside."""

    center: Sequence[SupportsFloat] | Array
    """Its centre. Default: `[0, 0, 0]`."""
    radius: SupportsFloat
    """Its radius. Default: `1`."""


class QuadPatch(TypedDict, total=False):
    """A parallelogram. Its front faces u × v. A texture stands upright on it, with u to the
    right and v up."""

    corner: Sequence[SupportsFloat] | Array | None
    """One corner."""
    u: Sequence[SupportsFloat] | Array | None
    """One edge from that corner."""
    v: Sequence[SupportsFloat] | Array | None
    """The other."""


class Quad(TypedDict, total=False):
    """A parallelogram. Its front faces u × v. A texture stands upright on it, with u to the
    right and v up."""

    corner: Sequence[SupportsFloat] | Array
    """One corner."""
    u: Sequence[SupportsFloat] | Array
    """One edge from that corner."""
    v: Sequence[SupportsFloat] | Array
    """The other."""


class BoxShapePatch(TypedDict, total=False):
    """A box about the origin. Each face shows a whole texture."""

    size: SupportsFloat | Sequence[SupportsFloat] | Array | None
    """Its sides along X, Y and Z, or one number for a cube."""


class BoxShape(TypedDict, total=False):
    """A box about the origin. Each face shows a whole texture."""

    size: SupportsFloat | Sequence[SupportsFloat] | Array
    """Its sides along X, Y and Z, or one number for a cube. Default: `[1, 1, 1]`."""


class CylinderPatch(TypedDict, total=False):
    """A closed cylinder or cone about the origin, with its axis along Y. A cone points to
    +Y."""

    radius: SupportsFloat | None
    """Of its base."""
    height: SupportsFloat | None
    """From end to end."""


class Cylinder(TypedDict, total=False):
    """A closed cylinder or cone about the origin, with its axis along Y. A cone points to
    +Y."""

    radius: SupportsFloat
    """Of its base. Default: `1`."""
    height: SupportsFloat
    """From end to end. Default: `2`."""


class CapsulePatch(TypedDict, total=False):
    """A cylinder about the origin, with its axis along Y and a half sphere on each end."""

    radius: SupportsFloat | None
    """Its radius."""
    height: SupportsFloat | None
    """Of the cylinder. The caps are added to it."""


class Capsule(TypedDict, total=False):
    """A cylinder about the origin, with its axis along Y and a half sphere on each end."""

    radius: SupportsFloat
    """Its radius. Default: `1`."""
    height: SupportsFloat
    """Of the cylinder. The caps are added to it. Default: `2`."""


class MeshPatch(TypedDict, total=False):
    """Triangles. Each list is either written out, or is the path of an NPY file with a row
    for each item, of any float or integer type. A triangle's front is its counter-clockwise
    side."""

    positions: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """[x, y, z] for each vertex."""
    triangles: Sequence[Sequence[SupportsIndex] | Array] | Array | AnyPath | None
    """Three vertex indices for each, from 0."""
    normals: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """For each vertex. Without them, faces are flat."""
    uvs: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """Texture coordinates for each vertex."""
    colors: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """RGB or RGBA for each vertex, which multiplies `base_color`. An NPY of uint8 or uint16
    is sRGB; all else is linear, from 0 to 1."""


class Mesh(TypedDict, total=False):
    """Triangles. Each list is either written out, or is the path of an NPY file with a row
    for each item, of any float or integer type. A triangle's front is its counter-clockwise
    side."""

    positions: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """[x, y, z] for each vertex."""
    triangles: Sequence[Sequence[SupportsIndex] | Array] | Array | AnyPath
    """Three vertex indices for each, from 0."""
    normals: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """For each vertex. Without them, faces are flat."""
    uvs: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """Texture coordinates for each vertex."""
    colors: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """RGB or RGBA for each vertex, which multiplies `base_color`. An NPY of uint8 or uint16
    is sRGB; all else is linear, from 0 to 1."""


class PointsPatch(TypedDict, total=False):
    """Exact spheres. Each list is either written out, or is the path of an NPY file, as in
    a mesh."""

    positions: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """[x, y, z] for each centre."""
    radius: SupportsFloat | Sequence[SupportsFloat] | Array | AnyPath | None
    """One for all, or one for each."""
    colors: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """For each, as in a mesh. Alpha is not used."""


class Points(TypedDict, total=False):
    """Exact spheres. Each list is either written out, or is the path of an NPY file, as in
    a mesh."""

    positions: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """[x, y, z] for each centre."""
    radius: SupportsFloat | Sequence[SupportsFloat] | Array | AnyPath
    """One for all, or one for each. Default: `0.01`."""
    colors: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """For each, as in a mesh. Alpha is not used."""


class CurvesPatch(TypedDict, total=False):
    """Round strands, such as hair or grass. Each list is either written out, or is the path
    of an NPY file, as in a mesh."""

    positions: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """[x, y, z] for each point, strand after strand, from root to tip."""
    counts: Sequence[SupportsIndex] | Array | AnyPath | None
    """How many points each strand has: 2 or more."""
    radius: SupportsFloat | Sequence[SupportsFloat] | Array | AnyPath | None
    """One for all, for each strand, or for each point."""
    colors: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """For each strand or point, as in a mesh."""
    uvs: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath | None
    """Texture coordinates for each strand or point. By default u runs from root to tip, and
    v from the first strand to the last."""
    basis: Literal["linear", "catmull_rom"] | None
    """Straight segments, or a spline through the points, which is cut into four segments
    between each two."""


class Curves(TypedDict, total=False):
    """Round strands, such as hair or grass. Each list is either written out, or is the path
    of an NPY file, as in a mesh."""

    positions: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """[x, y, z] for each point, strand after strand, from root to tip."""
    counts: Sequence[SupportsIndex] | Array | AnyPath
    """How many points each strand has: 2 or more."""
    radius: SupportsFloat | Sequence[SupportsFloat] | Array | AnyPath
    """One for all, for each strand, or for each point. Default: `0.001`."""
    colors: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """For each strand or point, as in a mesh."""
    uvs: Sequence[Sequence[SupportsFloat] | Array] | Array | AnyPath
    """Texture coordinates for each strand or point. By default u runs from root to tip, and
    v from the first strand to the last."""
    basis: Literal["linear", "catmull_rom"]
    """Straight segments, or a spline through the points, which is cut into four segments
    between each two. Default: `'linear'`."""


class FitPatch(TypedDict, total=False):
    """Scales a shape or model evenly, and moves it to its object's origin."""

    size: SupportsFloat | Sequence[SupportsFloat] | Array | None
    """The longest side of its bounding box; or the sides of a box that it must just fit
    in."""
    anchor: Literal["center", "base"] | None
    """What comes to the origin: the centre of its bounding box, or the middle of that box's
    underside."""


class Fit(TypedDict, total=False):
    """Scales a shape or model evenly, and moves it to its object's origin."""

    size: SupportsFloat | Sequence[SupportsFloat] | Array
    """The longest side of its bounding box; or the sides of a box that it must just fit in.
    Default: `1`."""
    anchor: Literal["center", "base"]
    """What comes to the origin: the centre of its bounding box, or the middle of that box's
    underside. Default: `'center'`."""


class VisibilityPatch(TypedDict, total=False):
    """Which kinds of ray see an object or a light. An object inherits each key that it
    lacks. See [Lighting](lighting.md#visibility)."""

    camera: Boolean | None
    """The camera sees it, and the passes have it. By default true for an object, and false
    for a light."""
    shadow: Boolean | None
    """An object casts shadows; a light is blocked by objects."""
    diffuse: Boolean | None
    """Its light reaches matte surfaces and media."""
    glossy: Boolean | None
    """It shows in mirrors and highlights."""
    transmission: Boolean | None
    """It shows through glass that refracts or blurs."""


class Visibility(TypedDict, total=False):
    """Which kinds of ray see an object or a light. An object inherits each key that it
    lacks. See [Lighting](lighting.md#visibility)."""

    camera: Boolean
    """The camera sees it, and the passes have it. By default true for an object, and false
    for a light."""
    shadow: Boolean
    """An object casts shadows; a light is blocked by objects. Default: `True`."""
    diffuse: Boolean
    """Its light reaches matte surfaces and media. Default: `True`."""
    glossy: Boolean
    """It shows in mirrors and highlights. Default: `True`."""
    transmission: Boolean
    """It shows through glass that refracts or blurs. Default: `True`."""


class ObjectPatch(TypedDict, total=False):
    """At most one shape or `file`; with none, it is a group or a node of a file. A point
    goes through `up_axis`, `fit`, one of `instances`, `matrix`, `scale`, `rotation` and
    `translation`, in that order, and then through the parent's."""

    sphere: SpherePatch | Sphere | Unchecked | None
    """Its shape."""
    quad: QuadPatch | Quad | Unchecked | None
    """Its shape."""
    box: BoxShapePatch | BoxShape | Unchecked | None
    """Its shape."""
    cylinder: CylinderPatch | Cylinder | Unchecked | None
    """Its shape."""
    cone: CylinderPatch | Cylinder | Unchecked | None
    """Its shape."""
    capsule: CapsulePatch | Capsule | Unchecked | None
    """Its shape."""
    mesh: MeshPatch | Mesh | Unchecked | None
    """Its shape."""
    points: PointsPatch | Points | Unchecked | None
    """Its shape."""
    curves: CurvesPatch | Curves | Unchecked | None
    """Its shape."""
    file: AnyPath | Array | None
    """A model, whose nodes become this object's descendants."""
    up_axis: UpAxis | None
    """Which way is up in its shape or file, which is turned to match the document. By
    default "y" for glTF, FBX and COLLADA, and else the document's."""
    fit: SupportsFloat | FitPatch | Fit | Unchecked | None
    """Sizes and centres its shape or file. A number is short for `size`."""
    instances: (
        Sequence[Sequence[SupportsFloat] | Array | Sequence[Sequence[SupportsFloat] | Array]]
        | Array
        | AnyPath
        | None
    )
    """Matrices, or an NPY of shape (n, 4, 4) with the translation in the last column. The
    object and its descendants appear once for each, and not besides."""
    point_radius: SupportsFloat | None
    """Of the points of a file's node."""
    prefix: str | None
    """What the keys of the file's nodes, materials and cameras begin with. By default, this
    object's key and a slash."""
    variant: str | Sequence[str] | None
    """Which of the file's variants to show, as `choices` lists them: one of glTF's material
    variants (KHR_materials_variants), or one or more of a USD stage's, such as
    "/Car{paint=red}"."""
    purposes: Sequence[Literal["render", "proxy", "guide"]] | None
    """Which prims of a USD stage are shown, beside those without a purpose. By default
    ["render"]."""
    subdivision: SupportsIndex | None
    """How often a USD stage's subdivision surfaces are refined; 0 shows their cages. By
    default 2, or less for a stage that would get too large."""
    animation: str | SupportsIndex | Literal[False] | None
    """The name or index of the file's animation that `time` plays, or false for none. By
    default, each one that drives nothing that an earlier one does."""
    loop: Boolean | None
    """The file's animation repeats. Otherwise it holds its last pose."""
    light_scale: SupportsFloat | None
    """Multiplies the file's lights. By default 1; or 1/683 for a file from Blender, which
    writes watts times 683."""
    weights: Sequence[SupportsFloat] | Array | None
    """Of a node's morph targets."""
    id: SupportsIndex | None
    """The value of this object and its descendants in the `object_id` pass. By default, a
    hash of each one's key."""
    category: SupportsIndex | None
    """The value of this object and its descendants in the `category_id` pass. By default 0,
    which is none."""
    material: str | None
    """The material of this object and its descendants, unless they name their own."""
    parent: str | None
    """The object that it moves with."""
    visible: Boolean | None
    """False leaves it and its descendants out of the scene."""
    visibility: VisibilityPatch | Visibility | Unchecked | None
    """Which rays see it and its descendants."""
    holdout: Boolean | None
    """The camera sees it and its descendants as a hole: black, with an alpha of 0. By
    default as its parent, or false."""
    include: Sequence[str] | None
    """Its emission, and its descendants', shines only on these objects and their
    descendants."""
    exclude: Sequence[str] | None
    """That emission does not shine on these objects and their descendants."""
    translation: Sequence[SupportsFloat] | Array | None
    """Moves it."""
    rotation: Sequence[SupportsFloat] | Array | None
    """Degrees about X, then Y, then Z; or a quaternion [x, y, z, w]."""
    scale: SupportsFloat | Sequence[SupportsFloat] | Array | None
    """The same on all axes, or for each."""
    matrix: Sequence[SupportsFloat] | Array | Sequence[Sequence[SupportsFloat] | Array] | None
    """An affine matrix: 16 numbers, column by column as in glTF, or a list of 4 rows."""
    keyframes: Mapping[str, Any] | None
    """`time` in seconds, and a list of values for any of its numeric keys or `visible`.
    `interpolation` is "linear" or "step"."""


class Object(TypedDict, total=False):
    """At most one shape or `file`; with none, it is a group or a node of a file. A point
    goes through `up_axis`, `fit`, one of `instances`, `matrix`, `scale`, `rotation` and
    `translation`, in that order, and then through the parent's."""

    sphere: Sphere | Unchecked
    """Its shape."""
    quad: Quad | Unchecked
    """Its shape."""
    box: BoxShape | Unchecked
    """Its shape."""
    cylinder: Cylinder | Unchecked
    """Its shape."""
    cone: Cylinder | Unchecked
    """Its shape."""
    capsule: Capsule | Unchecked
    """Its shape."""
    mesh: Mesh | Unchecked
    """Its shape."""
    points: Points | Unchecked
    """Its shape."""
    curves: Curves | Unchecked
    """Its shape."""
    file: AnyPath | Array
    """A model, whose nodes become this object's descendants."""
    up_axis: UpAxis
    """Which way is up in its shape or file, which is turned to match the document. By
    default "y" for glTF, FBX and COLLADA, and else the document's."""
    fit: SupportsFloat | Fit | Unchecked
    """Sizes and centres its shape or file. A number is short for `size`."""
    instances: (
        Sequence[Sequence[SupportsFloat] | Array | Sequence[Sequence[SupportsFloat] | Array]]
        | Array
        | AnyPath
    )
    """Matrices, or an NPY of shape (n, 4, 4) with the translation in the last column. The
    object and its descendants appear once for each, and not besides."""
    point_radius: SupportsFloat
    """Of the points of a file's node."""
    prefix: str
    """What the keys of the file's nodes, materials and cameras begin with. By default, this
    object's key and a slash."""
    variant: str | Sequence[str]
    """Which of the file's variants to show, as `choices` lists them: one of glTF's material
    variants (KHR_materials_variants), or one or more of a USD stage's, such as
    "/Car{paint=red}"."""
    purposes: Sequence[Literal["render", "proxy", "guide"]]
    """Which prims of a USD stage are shown, beside those without a purpose. By default
    ["render"]."""
    subdivision: SupportsIndex
    """How often a USD stage's subdivision surfaces are refined; 0 shows their cages. By
    default 2, or less for a stage that would get too large."""
    animation: str | SupportsIndex | Literal[False]
    """The name or index of the file's animation that `time` plays, or false for none. By
    default, each one that drives nothing that an earlier one does."""
    loop: Boolean
    """The file's animation repeats. Otherwise it holds its last pose. Default: `False`."""
    light_scale: SupportsFloat
    """Multiplies the file's lights. By default 1; or 1/683 for a file from Blender, which
    writes watts times 683."""
    weights: Sequence[SupportsFloat] | Array
    """Of a node's morph targets."""
    id: SupportsIndex
    """The value of this object and its descendants in the `object_id` pass. By default, a
    hash of each one's key."""
    category: SupportsIndex
    """The value of this object and its descendants in the `category_id` pass. By default 0,
    which is none."""
    material: str
    """The material of this object and its descendants, unless they name their own."""
    parent: str
    """The object that it moves with."""
    visible: Boolean
    """False leaves it and its descendants out of the scene. Default: `True`."""
    visibility: Visibility | Unchecked
    """Which rays see it and its descendants."""
    holdout: Boolean
    """The camera sees it and its descendants as a hole: black, with an alpha of 0. By
    default as its parent, or false."""
    include: Sequence[str]
    """Its emission, and its descendants', shines only on these objects and their
    descendants."""
    exclude: Sequence[str]
    """That emission does not shine on these objects and their descendants."""
    translation: Sequence[SupportsFloat] | Array
    """Moves it."""
    rotation: Sequence[SupportsFloat] | Array
    """Degrees about X, then Y, then Z; or a quaternion [x, y, z, w]."""
    scale: SupportsFloat | Sequence[SupportsFloat] | Array
    """The same on all axes, or for each."""
    matrix: Sequence[SupportsFloat] | Array | Sequence[Sequence[SupportsFloat] | Array]
    """An affine matrix: 16 numbers, column by column as in glTF, or a list of 4 rows."""
    keyframes: Mapping[str, Any]
    """`time` in seconds, and a list of values for any of its numeric keys or `visible`.
    `interpolation` is "linear" or "step"."""


class LightPatch(TypedDict, total=False):
    """A light that hides nothing and casts no shadow. For one that is also a surface, give
    an object a material with `emission`."""

    type: Literal["point", "spot", "sun", "area", "dome"] | None
    """Its kind."""
    position: Sequence[SupportsFloat] | Array | None
    """In its parent's space."""
    direction: Sequence[SupportsFloat] | Array | None
    """The way that a spot, sun or area light shines, in its parent's space. Where Z is up,
    the default is [0, 0, -1]."""
    color: Sequence[SupportsFloat] | Array | None
    """Linear RGB."""
    intensity: SupportsFloat | None
    """Radiant intensity, in the units of `emission` times area. For a sun, irradiance on a
    surface that faces it. For an area light, radiance."""
    range: SupportsFloat | None
    """The distance at which a point or spot has faded out, as in glTF; 0 for no limit."""
    radius: SupportsFloat | None
    """Of a point or spot, in scene units. It softens shadows."""
    angle: SupportsFloat | None
    """The width of a sun's disc, in degrees. It softens shadows."""
    inner_cone_angle: SupportsFloat | None
    """Degrees from a spot's axis at which it starts to fade."""
    rotation: SupportsFloat | None
    """Of a dome, as an environment's. The first visible dome is the environment of a
    document that has none. A USD stage's dome brings its picture."""
    outer_cone_angle: SupportsFloat | None
    """Degrees at which it has faded out."""
    shape: Literal["rectangle", "disc"] | None
    """Of an area light."""
    size: SupportsFloat | Sequence[SupportsFloat] | Array | None
    """An area light's width and height, or a disc's diameters, in its parent's space. One
    number is both."""
    up: Sequence[SupportsFloat] | Array | None
    """The direction of an area light's height; by default the document's up. If the light
    shines along it, its width lies along X."""
    spread: SupportsFloat | None
    """The width of an area light's beam in degrees, as in Blender. A narrower beam has the
    same power."""
    visibility: VisibilityPatch | Visibility | Unchecked | None
    """Which rays see it."""
    include: Sequence[str] | None
    """It shines only on these objects and their descendants."""
    exclude: Sequence[str] | None
    """It does not shine on these objects and their descendants."""
    group: str | None
    """Its light group. The pass `light:NAME` is that group's share of the colour. A scene
    may have 32 groups."""
    parent: str | None
    """The object that it moves with."""
    visible: Boolean | None
    """False turns it off."""
    keyframes: Mapping[str, Any] | None
    """`time` in seconds, and a list of values for any of its numeric keys or `visible`.
    `interpolation` is "linear" or "step"."""


class Light(TypedDict, total=False):
    """A light that hides nothing and casts no shadow. For one that is also a surface, give
    an object a material with `emission`."""

    type: Literal["point", "spot", "sun", "area", "dome"]
    """Its kind. Default: `'point'`."""
    position: Sequence[SupportsFloat] | Array
    """In its parent's space. Default: `[0, 0, 0]`."""
    direction: Sequence[SupportsFloat] | Array
    """The way that a spot, sun or area light shines, in its parent's space. Where Z is up,
    the default is [0, 0, -1]. Default: `[0, -1, 0]`."""
    color: Sequence[SupportsFloat] | Array
    """Linear RGB. Default: `[1, 1, 1]`."""
    intensity: SupportsFloat
    """Radiant intensity, in the units of `emission` times area. For a sun, irradiance on a
    surface that faces it. For an area light, radiance. Default: `1`."""
    range: SupportsFloat
    """The distance at which a point or spot has faded out, as in glTF; 0 for no limit.
    Default: `0`."""
    radius: SupportsFloat
    """Of a point or spot, in scene units. It softens shadows. Default: `0`."""
    angle: SupportsFloat
    """The width of a sun's disc, in degrees. It softens shadows. Default: `0`."""
    inner_cone_angle: SupportsFloat
    """Degrees from a spot's axis at which it starts to fade. Default: `0`."""
    rotation: SupportsFloat
    """Of a dome, as an environment's. The first visible dome is the environment of a
    document that has none. A USD stage's dome brings its picture. Default: `0`."""
    outer_cone_angle: SupportsFloat
    """Degrees at which it has faded out. Default: `45`."""
    shape: Literal["rectangle", "disc"]
    """Of an area light. Default: `'rectangle'`."""
    size: SupportsFloat | Sequence[SupportsFloat] | Array
    """An area light's width and height, or a disc's diameters, in its parent's space. One
    number is both. Default: `[1, 1]`."""
    up: Sequence[SupportsFloat] | Array
    """The direction of an area light's height; by default the document's up. If the light
    shines along it, its width lies along X."""
    spread: SupportsFloat
    """The width of an area light's beam in degrees, as in Blender. A narrower beam has the
    same power. Default: `180`."""
    visibility: Visibility | Unchecked
    """Which rays see it."""
    include: Sequence[str]
    """It shines only on these objects and their descendants."""
    exclude: Sequence[str]
    """It does not shine on these objects and their descendants."""
    group: str
    """Its light group. The pass `light:NAME` is that group's share of the colour. A scene
    may have 32 groups."""
    parent: str
    """The object that it moves with."""
    visible: Boolean
    """False turns it off. Default: `True`."""
    keyframes: Mapping[str, Any]
    """`time` in seconds, and a list of values for any of its numeric keys or `visible`.
    `interpolation` is "linear" or "step"."""


class BoxPatch(TypedDict, total=False):
    """A box along the axes."""

    min: Sequence[SupportsFloat] | Array | None
    """Its lowest corner."""
    max: Sequence[SupportsFloat] | Array | None
    """Its highest."""


class Box(TypedDict, total=False):
    """A box along the axes."""

    min: Sequence[SupportsFloat] | Array
    """Its lowest corner."""
    max: Sequence[SupportsFloat] | Array
    """Its highest."""


class MediumPatch(TypedDict, total=False):
    """Fog or smoke in a box. Media may overlap, and solids push them aside."""

    density: SupportsFloat | None
    """Extinction for each scene unit of length. It multiplies a grid's values."""
    albedo: Sequence[SupportsFloat] | Array | None
    """The share of the extinction that scatters."""
    anisotropy: SupportsFloat | None
    """Henyey-Greenstein's g: above 0, light scatters forwards."""
    file: AnyPath | Array | None
    """An NPY of shape (z, y, x); or a .vdb or .nvdb file, whose grid is "density", or else
    its first of floats, unless `#NAME` follows the path."""
    ramp: Sequence[Sequence[SupportsFloat] | Array] | Array | None
    """Colours that multiply `albedo`, spread evenly from a grid value of 0 to the grid's
    largest."""
    bounds: BoxPatch | Box | Unchecked | None
    """What it fills, in its parent's space. By default a VDB grid's own box, 0 to 1 for
    NPY, and the scene's bounds without a file."""
    parent: str | None
    """The object that it moves with."""
    visible: Boolean | None
    """False leaves it out."""
    keyframes: Mapping[str, Any] | None
    """`time` in seconds, and a list of values for any of its numeric keys or `visible`.
    `interpolation` is "linear" or "step"."""


class Medium(TypedDict, total=False):
    """Fog or smoke in a box. Media may overlap, and solids push them aside."""

    density: SupportsFloat
    """Extinction for each scene unit of length. It multiplies a grid's values. Default:
    `1`."""
    albedo: Sequence[SupportsFloat] | Array
    """The share of the extinction that scatters. Default: `[1, 1, 1]`."""
    anisotropy: SupportsFloat
    """Henyey-Greenstein's g: above 0, light scatters forwards. Default: `0`."""
    file: AnyPath | Array
    """An NPY of shape (z, y, x); or a .vdb or .nvdb file, whose grid is "density", or else
    its first of floats, unless `#NAME` follows the path."""
    ramp: Sequence[Sequence[SupportsFloat] | Array] | Array
    """Colours that multiply `albedo`, spread evenly from a grid value of 0 to the grid's
    largest."""
    bounds: Box | Unchecked
    """What it fills, in its parent's space. By default a VDB grid's own box, 0 to 1 for
    NPY, and the scene's bounds without a file."""
    parent: str
    """The object that it moves with."""
    visible: Boolean
    """False leaves it out. Default: `True`."""
    keyframes: Mapping[str, Any]
    """`time` in seconds, and a list of values for any of its numeric keys or `visible`.
    `interpolation` is "linear" or "step"."""


class LookPatch(TypedDict, total=False):
    """A colour grade, for the setting `look`."""

    file: AnyPath | Array | None
    """A .cube table, 1D or 3D, from sRGB to sRGB."""


class Look(TypedDict, total=False):
    """A colour grade, for the setting `look`."""

    file: AnyPath | Array
    """A .cube table, 1D or 3D, from sRGB to sRGB."""


class SkyPatch(TypedDict, total=False):
    """A clear sky with its sun. At noon, a white floor has a radiance of about 1."""

    sun: Boolean | None
    """False leaves out the sun's disc and its direct light. The sky stays as it is."""
    sun_elevation: SupportsFloat | None
    """Degrees above the horizon."""
    sun_azimuth: SupportsFloat | None
    """Degrees from +Z towards +X."""
    sun_angle: SupportsFloat | None
    """The width of its disc, in degrees."""
    haze: SupportsFloat | None
    """How much dust is in the air; 1 is a clear day."""
    ground_color: Sequence[SupportsFloat] | Array | None
    """The albedo of the land below the horizon."""


class Sky(TypedDict, total=False):
    """A clear sky with its sun. At noon, a white floor has a radiance of about 1."""

    sun: Boolean
    """False leaves out the sun's disc and its direct light. The sky stays as it is.
    Default: `True`."""
    sun_elevation: SupportsFloat
    """Degrees above the horizon. Default: `45`."""
    sun_azimuth: SupportsFloat
    """Degrees from +Z towards +X. Default: `0`."""
    sun_angle: SupportsFloat
    """The width of its disc, in degrees. Default: `0.53`."""
    haze: SupportsFloat
    """How much dust is in the air; 1 is a clear day. Default: `1`."""
    ground_color: Sequence[SupportsFloat] | Array
    """The albedo of the land below the horizon. Default: `[0.3, 0.3, 0.3]`."""


class BackdropPatch(TypedDict, total=False):
    """What the camera sees in place of the environment: `color` times `intensity` times the
    picture, if there is one."""

    color: Sequence[SupportsFloat] | Array | None
    """Radiance."""
    intensity: SupportsFloat | None
    """A factor."""
    file: AnyPath | Array | None
    """An image: Radiance HDR, EXR, PNG, JPEG, WebP, TIFF, TGA, BMP, or an NPY as for a
    texture."""
    color_space: TextureColorSpace | None
    """Of `file` or `faces`. By default sRGB, or linear for floats, with an EXR's own
    chromaticities."""
    projection: Literal["latlong", "cube"] | None
    """In latitude and longitude, the top is +Y, the centre +Z, and a quarter of the way
    across is +X. A cube map is OpenGL's faces +X, -X, +Y, -Y, +Z, -Z in a row or a column,
    or a cross 4 wide and 3 high."""
    faces: Sequence[AnyPath | Array] | Array | None
    """A cube map as six pictures in that order, in place of `file`."""
    sky: SkyPatch | Sky | Unchecked | None
    """A sun and sky, in place of `file`."""
    studio: Boolean | None
    """Three soft boxes above a grey backdrop, in place of `file`."""
    rotation: SupportsFloat | None
    """Turns the picture about +Y, counter-clockwise from above, in degrees."""


class Backdrop(TypedDict, total=False):
    """What the camera sees in place of the environment: `color` times `intensity` times the
    picture, if there is one."""

    color: Sequence[SupportsFloat] | Array
    """Radiance. Default: `[1, 1, 1]`."""
    intensity: SupportsFloat
    """A factor. Default: `1`."""
    file: AnyPath | Array
    """An image: Radiance HDR, EXR, PNG, JPEG, WebP, TIFF, TGA, BMP, or an NPY as for a
    texture."""
    color_space: TextureColorSpace
    """Of `file` or `faces`. By default sRGB, or linear for floats, with an EXR's own
    chromaticities."""
    projection: Literal["latlong", "cube"]
    """In latitude and longitude, the top is +Y, the centre +Z, and a quarter of the way
    across is +X. A cube map is OpenGL's faces +X, -X, +Y, -Y, +Z, -Z in a row or a column,
    or a cross 4 wide and 3 high. Default: `'latlong'`."""
    faces: Sequence[AnyPath | Array] | Array
    """A cube map as six pictures in that order, in place of `file`."""
    sky: Sky | Unchecked
    """A sun and sky, in place of `file`."""
    studio: Boolean
    """Three soft boxes above a grey backdrop, in place of `file`. Default: `False`."""
    rotation: SupportsFloat
    """Turns the picture about +Y, counter-clockwise from above, in degrees. Default:
    `0`."""


class EnvironmentPatch(BackdropPatch, total=False):
    """Light from infinitely far away: `color` times `intensity` times the picture, if there
    is one."""

    backdrop: BackdropPatch | Backdrop | Unchecked | Literal["auto", "studio"] | None
    """What the camera sees in its place. It lights nothing, and mirrors do not show it."""
    include: Sequence[str] | None
    """It shines only on these objects and their descendants."""
    exclude: Sequence[str] | None
    """It does not shine on these objects and their descendants."""
    group: str | None
    """Its light group, which a sky's sun and the backdrop are in too."""
    keyframes: Mapping[str, Any] | None
    """`time` in seconds, and a list of values for any of its numeric keys. `interpolation`
    is "linear" or "step"."""


class Environment(Backdrop, total=False):
    """Light from infinitely far away: `color` times `intensity` times the picture, if there
    is one."""

    backdrop: Backdrop | Unchecked | Literal["auto", "studio"]
    """What the camera sees in its place. It lights nothing, and mirrors do not show it."""
    include: Sequence[str]
    """It shines only on these objects and their descendants."""
    exclude: Sequence[str]
    """It does not shine on these objects and their descendants."""
    group: str
    """Its light group, which a sky's sun and the backdrop are in too."""
    keyframes: Mapping[str, Any]
    """`time` in seconds, and a list of values for any of its numeric keys. `interpolation`
    is "linear" or "step"."""


class IntrinsicsPatch(TypedDict, total=False):
    """OpenCV's camera model, in pixels of the picture, whose top left pixel has its centre
    at (0, 0)."""

    fx: SupportsFloat | None
    """The focal length across."""
    fy: SupportsFloat | None
    """The focal length down."""
    cx: SupportsFloat | None
    """The principal point across."""
    cy: SupportsFloat | None
    """The principal point down."""
    K: Sequence[Sequence[SupportsFloat] | Array] | Array | None
    """The rows of OpenCV's camera matrix, in place of those four."""
    model: Literal["pinhole", "fisheye"] | None
    """That of `cv2.projectPoints`, or that of `cv2.fisheye`."""
    distortion: Sequence[SupportsFloat] | Array | None
    """4, 5 or 8 of k1, k2, p1, p2, k3, k4, k5 and k6. For a fisheye, k1 to k4."""


class Intrinsics(TypedDict, total=False):
    """OpenCV's camera model, in pixels of the picture, whose top left pixel has its centre
    at (0, 0)."""

    fx: SupportsFloat
    """The focal length across."""
    fy: SupportsFloat
    """The focal length down."""
    cx: SupportsFloat
    """The principal point across."""
    cy: SupportsFloat
    """The principal point down."""
    K: Sequence[Sequence[SupportsFloat] | Array] | Array
    """The rows of OpenCV's camera matrix, in place of those four."""
    model: Literal["pinhole", "fisheye"]
    """That of `cv2.projectPoints`, or that of `cv2.fisheye`. Default: `'pinhole'`."""
    distortion: Sequence[SupportsFloat] | Array
    """4, 5 or 8 of k1, k2, p1, p2, k3, k4, k5 and k6. For a fisheye, k1 to k4."""


class CameraPatch(TypedDict, total=False):
    """Keys that are not given come from the scene: its document's camera, else its files'
    first, else one that frames it."""

    position: Sequence[SupportsFloat] | Array | None
    """Where the lens is."""
    target: Sequence[SupportsFloat] | Array | None
    """A point that the camera looks at."""
    up: Sequence[SupportsFloat] | Array | None
    """The direction that is up in the picture; at first the document's `up_axis`."""
    fov: SupportsFloat | None
    """The vertical field of view in degrees; at first 40."""
    focal_length: SupportsFloat | None
    """In millimetres, in place of `fov`. Giving `fov` alone removes it."""
    sensor_width: SupportsFloat | None
    """The millimetres that the picture's width stands for, with `focal_length`; at first
    36."""
    sensor_height: SupportsFloat | None
    """The same for its height. With both, the picture fits into the sensor."""
    shift: Sequence[SupportsFloat] | Array | None
    """Moves the frame right and up, in picture heights, without turning the camera."""
    f_stop: SupportsFloat | None
    """In place of `aperture`, for a scene in metres. Giving `aperture` alone removes it."""
    aperture: SupportsFloat | None
    """The radius of the lens; 0 is a pinhole."""
    focus_distance: SupportsFloat | None
    """Along the camera's axis; null focuses on the target."""
    near: SupportsFloat | None
    """The camera does not see what is nearer than this, along its axis. At first 0, or a
    file's `znear` while that camera's own pose is used."""
    far: SupportsFloat | None
    """Nor what is further than this. At first null, for no limit, or likewise a file's
    `zfar`."""
    projection: Literal["perspective", "orthographic", "panoramic"] | None
    """An orthographic camera shows what a perspective one would at the target. A panoramic
    one shows all directions, in latitude and longitude, with the target in the middle."""
    matrix: Sequence[SupportsFloat] | Array | Sequence[Sequence[SupportsFloat] | Array] | None
    """The pose as in glTF: camera to world, looking down -Z; 16 numbers column by column,
    or 4 rows. It may scale, which is ignored, but not mirror. `position`, `target` and `up`
    apply on top."""
    extrinsics: Sequence[Sequence[SupportsFloat] | Array] | Array | None
    """The pose as in OpenCV: the rows of [R t], world to camera, looking down +Z with +Y
    down. R must be a rotation."""
    intrinsics: (
        IntrinsicsPatch
        | Intrinsics
        | Unchecked
        | Sequence[Sequence[SupportsFloat] | Array]
        | Array
        | None
    )
    """In place of `fov`: Intrinsics, or the rows of OpenCV's K alone. Giving `fov` alone
    removes them."""
    parent: str | None
    """The object that the camera moves with. The pose is then in that object's space. A
    reply has null, and the pose in the world."""
    keyframes: Mapping[str, Any] | None
    """`time` in seconds, and a list of values for any of the camera's numeric keys. A frame
    has those that repeat its blur and flow, or null."""
    name: str | None
    """Start again from this camera of the scene's files, which follows `time`; or with null
    from the default camera. Other keys in the same request apply on top."""


class DocumentCameraPatch(CameraPatch, total=False):
    """A camera, with one key that only a document has."""

    min_aspect: SupportsFloat | None
    """In a picture whose width over height is less than this, `fov` widens to keep the
    horizontal field of view."""


class Camera(TypedDict, total=False):
    """Keys that are not given come from the scene: its document's camera, else its files'
    first, else one that frames it."""

    position: Sequence[SupportsFloat] | Array
    """Where the lens is."""
    target: Sequence[SupportsFloat] | Array
    """A point that the camera looks at."""
    up: Sequence[SupportsFloat] | Array
    """The direction that is up in the picture; at first the document's `up_axis`."""
    fov: SupportsFloat
    """The vertical field of view in degrees; at first 40."""
    focal_length: SupportsFloat
    """In millimetres, in place of `fov`. Giving `fov` alone removes it."""
    sensor_width: SupportsFloat
    """The millimetres that the picture's width stands for, with `focal_length`; at first
    36."""
    sensor_height: SupportsFloat
    """The same for its height. With both, the picture fits into the sensor."""
    shift: Sequence[SupportsFloat] | Array
    """Moves the frame right and up, in picture heights, without turning the camera."""
    f_stop: SupportsFloat | None
    """In place of `aperture`, for a scene in metres. Giving `aperture` alone removes it."""
    aperture: SupportsFloat
    """The radius of the lens; 0 is a pinhole."""
    focus_distance: SupportsFloat | None
    """Along the camera's axis; null focuses on the target."""
    near: SupportsFloat
    """The camera does not see what is nearer than this, along its axis. At first 0, or a
    file's `znear` while that camera's own pose is used."""
    far: SupportsFloat | None
    """Nor what is further than this. At first null, for no limit, or likewise a file's
    `zfar`."""
    projection: Literal["perspective", "orthographic", "panoramic"]
    """An orthographic camera shows what a perspective one would at the target. A panoramic
    one shows all directions, in latitude and longitude, with the target in the middle."""
    matrix: Sequence[SupportsFloat] | Array | Sequence[Sequence[SupportsFloat] | Array]
    """The pose as in glTF: camera to world, looking down -Z; 16 numbers column by column,
    or 4 rows. It may scale, which is ignored, but not mirror. `position`, `target` and `up`
    apply on top."""
    extrinsics: Sequence[Sequence[SupportsFloat] | Array] | Array
    """The pose as in OpenCV: the rows of [R t], world to camera, looking down +Z with +Y
    down. R must be a rotation."""
    intrinsics: Intrinsics | Unchecked | Sequence[Sequence[SupportsFloat] | Array] | Array | None
    """In place of `fov`: Intrinsics, or the rows of OpenCV's K alone. Giving `fov` alone
    removes them."""
    parent: str | None
    """The object that the camera moves with. The pose is then in that object's space. A
    reply has null, and the pose in the world."""
    keyframes: Mapping[str, Any] | None
    """`time` in seconds, and a list of values for any of the camera's numeric keys. A frame
    has those that repeat its blur and flow, or null."""
    name: str | None
    """Start again from this camera of the scene's files, which follows `time`; or with null
    from the default camera. Other keys in the same request apply on top."""


class DocumentCamera(Camera, total=False):
    """A camera, with one key that only a document has."""

    min_aspect: SupportsFloat
    """In a picture whose width over height is less than this, `fov` widens to keep the
    horizontal field of view."""


class DocumentPatch(TypedDict, total=False):
    """What `scene.load` takes and `scene.get` gives."""

    version: SupportsIndex | None
    """The format's version."""
    up_axis: UpAxis | None
    """Which way is up, for environments, cameras and models. With "z", their +Y is +Z, and
    their +Z is -Y."""
    materials: Mapping[str, MaterialPatch | Material | Unchecked | None] | None
    """By key."""
    objects: Mapping[str, ObjectPatch | Object | Unchecked | None] | None
    """By key."""
    lights: Mapping[str, LightPatch | Light | Unchecked | None] | None
    """By key."""
    media: Mapping[str, MediumPatch | Medium | Unchecked | None] | None
    """By key."""
    looks: Mapping[str, LookPatch | Look | Unchecked | None] | None
    """By key."""
    environment: EnvironmentPatch | Environment | Unchecked | Literal["auto", "studio"] | None
    """"auto" is a neutral grey, brighter from above. "studio" is short for `{"studio":
    true}`."""
    camera: DocumentCameraPatch | DocumentCamera | Unchecked | None
    """The camera that views start with."""
    bounds: BoxPatch | Box | Unchecked | None
    """What cameras frame, and what `scene.load` reports; by default the box around all
    objects."""


class Document(TypedDict, total=False):
    """What `scene.load` takes and `scene.get` gives."""

    version: SupportsIndex
    """The format's version. Default: `1`."""
    up_axis: UpAxis
    """Which way is up, for environments, cameras and models. With "z", their +Y is +Z, and
    their +Z is -Y. Default: `'y'`."""
    materials: Mapping[str, Material | Unchecked]
    """By key."""
    objects: Mapping[str, Object | Unchecked]
    """By key."""
    lights: Mapping[str, Light | Unchecked]
    """By key."""
    media: Mapping[str, Medium | Unchecked]
    """By key."""
    looks: Mapping[str, Look | Unchecked]
    """By key."""
    environment: Environment | Unchecked | Literal["auto", "studio"]
    """"auto" is a neutral grey, brighter from above. "studio" is short for `{"studio":
    true}`."""
    camera: DocumentCamera | Unchecked
    """The camera that views start with."""
    bounds: Box | Unchecked
    """What cameras frame, and what `scene.load` reports; by default the box around all
    objects."""


Pass = Literal[
    "color",
    "albedo",
    "normal",
    "depth",
    "position",
    "object_id",
    "material_id",
    "motion",
    "alpha",
    "variance",
    "sample_count",
    "category_id",
    "uv",
    "object_position",
    "diffuse_direct",
    "diffuse_indirect",
    "glossy_direct",
    "glossy_indirect",
    "transmission_direct",
    "transmission_indirect",
    "volume_direct",
    "volume_indirect",
    "emission",
    "background",
    "denoised",
    "cryptomatte_object",
    "cryptomatte_material",
]
LightPass = NewType("LightPass", str)


class Settings(TypedDict, total=False):
    """A change restarts a view, except where it says otherwise."""

    width: SupportsIndex
    """In pixels. Default: `1280`."""
    height: SupportsIndex
    """In pixels. Default: `720`."""
    overscan: SupportsIndex
    """More pixels beyond each edge, without changing the framing. Every output has them,
    and `region` counts from their corner. In an EXR they lie outside the display window.
    Default: `0`."""
    spp: SupportsIndex
    """Samples for each pixel. A view goes on to a new count, unless it is already past it.
    Default: `256`."""
    first_sample: SupportsIndex
    """The index of the first sample. Default: `0`."""
    seed: SupportsIndex
    """Chooses the noise. Default: `0`."""
    max_bounces: SupportsIndex
    """0 shows emitters only; 1 adds direct light. Default: `12`."""
    roulette_after: SupportsIndex
    """Paths always take this many bounces; Russian roulette may end them at later ones.
    Default: `1`."""
    roulette_threshold: SupportsFloat
    """A path whose throughput is below this survives in proportion to it. 1 is the classic
    rule. Default: `0.3`."""
    filter: Literal["box", "tent", "gaussian"]
    """The pixel filter: one pixel wide, two wide, or with a standard deviation of half a
    pixel. Default: `'box'`."""
    sampler: Literal["sobol", "random"]
    """Owen-scrambled Sobol points, or independent Philox numbers. Default: `'sobol'`."""
    clamp: SupportsFloat | None
    """The most that one term of indirect light adds to a sample. It removes fireflies, and
    some energy. Default: `None`."""
    regularize: SupportsFloat | None
    """The least roughness that a path meets after a rough or diffuse bounce. It blurs
    caustics, and so removes their fireflies; 0.3 is usual. Clear panes stay smooth.
    Default: `None`."""
    light_tracing: Literal["auto", "always", "never"]
    """Also trace paths from the lights, which find caustics. `auto` does so where it lowers
    the error at equal time, and where a point, spot or sun would otherwise cast no caustic.
    A `region` traces all of the whole picture's light paths. Default: `'auto'`."""
    noise: SupportsFloat | None
    """Stop each pixel once its standard error, and its neighbours', is within this share of
    its brightness; `spp` is then the most. 0.05 is fairly clean. It darkens rare light a
    little. Default: `None`."""
    region: Sequence[SupportsIndex] | Array | None
    """[x, y, width, height] from the top left: render only these pixels, exactly as the
    whole picture has them. Default: `None`."""
    time: SupportsFloat | None
    """Of the animations, in seconds; null is the rest pose. Default: `None`."""
    shutter: SupportsFloat
    """Seconds of motion blur, centred on `time`. Default: `0`."""
    frame: SupportsIndex | None
    """The frame's number, for an EXR's `imageCounter` and, with `frame_rate`, its
    `timeCode`. It does not set `time`. Does not restart a view. Default: `None`."""
    frame_rate: SupportsFloat | None
    """For an EXR's `framesPerSecond`. Does not restart a view. Default: `None`."""
    motion_interval: SupportsFloat
    """The `motion` pass points to where things are this many seconds later; earlier, if
    negative. Default: `0.041666666666666664`."""
    background_motion: Boolean
    """Where nothing is hit, the `motion` pass has the flow of points at infinity, and not
    0. Does not restart a view. Default: `False`."""
    background: Literal["environment", "transparent"]
    """A transparent one still lights the scene. PNG and EXR then have alpha. Default:
    `'environment'`."""
    passes: Sequence[Pass | LightPass]
    """What a view keeps besides colour. It can give `albedo`, `normal`, `motion`, `alpha`,
    `variance`, the lobe passes and `light:NAME` only if they are here. Default: `[]`."""
    alpha_threshold: SupportsFloat
    """The depth, position, id and motion passes see a blended surface where its alpha is at
    least this. Does not restart a view. Default: `0.5`."""
    time_limit: SupportsFloat | None
    """Stop after this many seconds of rendering, at a whole sample. Does not restart a
    view. Default: `None`."""
    priority: SupportsIndex
    """Each step doubles its share of the device while others are rendering. Does not
    restart a view. Default: `0`."""
    exposure: SupportsFloat
    """In stops, for PNG and JPEG. Does not restart a view. Default: `0`."""
    tonemap: Literal["neutral", "none", "agx", "aces"]
    """For PNG and JPEG: Khronos PBR Neutral, plain sRGB, or close fits to Blender's AgX and
    to ACES 1. Does not restart a view. Default: `'neutral'`."""
    look: str | None
    """For PNG and JPEG: one of the document's `looks`, applied after the tone map. Does not
    restart a view. Default: `None`."""


class Output(TypedDict, total=False):
    """How a frame is sent."""

    format: Literal["png", "jpeg", "exr", "hdr", "npy", "film"]
    """PNG and JPEG are sRGB. EXR, HDR and NPY are linear, without exposure or tone map. NPY
    colour is float32 of shape (height, width, 3), top row first. A film is a checkpoint's
    bytes, to resume or merge on any node. Default: `'png'`."""
    aov: Pass | LightPass | Sequence[Pass | LightPass]
    """The pass that the picture holds; `light:NAME` is a light group's share of the colour.
    An EXR may hold several; by default, colour and the setting `passes`. Default:
    `'color'`."""
    denoise: Boolean | Literal["builtin", "oidn"]
    """Filters the colour and a caught shadow's alpha, and leaves the samples alone; in a
    file with the pass `denoised`, it only chooses that pass's denoiser. True takes Open
    Image Denoise for a finished picture outside a subscription, if it is installed, and
    else the quick built-in filter. Beside a card, a copy that only `oidn_search` found
    counts only if it runs on the card. Default: `False`."""
    half: Boolean
    """For EXR: 16 bits for colour and its shares, albedo, normal and alpha. Default:
    `False`."""
    compression: Literal["zip", "zips", "piz", "rle", "none", "dwaa", "dwab"]
    """For EXR. `zip` is the quickest to write. `dwaa` and `dwab` are lossy, and refuse the
    passes of data that they would spoil. Default: `'zip'`."""
    color_space: Literal["linear", "acescg"]
    """For the colours in an EXR or NPY: linear Rec. 709, or ACEScg. Default: `'linear'`."""
    bit_depth: Literal[8, 16]
    """For PNG: the bits of a channel. With 16, depth and ids are one grey channel of their
    own values, and an id above 65535 is an error. Default: `8`."""
    depth_scale: SupportsFloat
    """For depth in a 16-bit PNG: the steps in a scene unit. A depth that does not fit is
    written as 0, with a warning. Default: `1000`."""
    quality: SupportsIndex
    """For JPEG. Default: `90`."""
    encoding: Literal["base64", "binary", "raw"]
    """In `data`; or as `bytes` bytes after the reply's line; or the file alone, after which
    the daemon closes the connection. Default: `'base64'`."""


class Outputs(TypedDict, total=False):
    """For more than one file from the same samples."""

    outputs: Sequence[Output | Unchecked]
    """Output keys for each file; those of the request are their defaults. All must have one
    `encoding`. With `labels` the list may be empty, for no picture."""


class Labelling(TypedDict, total=False):
    """For facts about each object in a frame."""

    labels: (
        Boolean
        | Sequence[Literal["matrix", "box", "mask", "amodal_box", "amodal_mask", "visible_share"]]
    )
    """What each Label in the frame is to have; true is all. Default: `False`."""
    amodal_margin: SupportsFloat
    """How far beyond each edge of the frame `amodal_box`, `amodal_pixels` and
    `visible_share` follow an object, in widths and heights of the frame. BOP's is 1.
    Default: `0`."""


class Variant(Settings, Output, Outputs, Labelling, total=False):
    """One picture of a sweep. It takes any settings and output keys too, each in place of
    the sweep's."""

    camera: Camera | Unchecked
    """Laid over the sweep's camera, key by key."""
    patch: DocumentPatch | Document | Unchecked
    """Applied after the sweep's."""
    files: Mapping[str, str]
    """Laid over the sweep's."""
    strict: Boolean
    """In place of the sweep's, for this picture's `warnings`."""
    user_data: Mapping[str, Any] | Sequence[Any] | Array | str | SupportsFloat | Boolean | None
    """In place of the sweep's. It comes back with the variant's frame, or with its
    error."""


class BatchVariant(Settings, total=False):
    """One picture of a batch. It takes any settings too, each in place of the batch's, but
    must keep the picture's size."""

    camera: Camera | Unchecked
    """Laid over the batch's camera and the picture's pose, key by key."""
    patch: DocumentPatch | Document | Unchecked
    """Applied after the batch's."""
    files: Mapping[str, str]
    """Laid over the batch's."""
    strict: Boolean
    """In place of the batch's."""
    user_data: Mapping[str, Any] | Sequence[Any] | Array | str | SupportsFloat | Boolean | None
    """In place of the batch's."""


class Authentication(TypedDict, total=False):
    """Any request may carry it."""

    token: str
    """Authenticates the connection, on a daemon that has a token file."""


class HelloParams(Authentication, total=False):
    """Says what this daemon is."""


class HelpParams(Authentication, total=False):
    """Lists the methods, or explains one."""

    method: str
    """The method to explain."""


class RpcDiscoverParams(Authentication, total=False):
    """Describes the protocol as an OpenRPC document."""

    method: str
    """Describe only this method."""


class AssetHasParams(Authentication, total=False):
    """Says how much of an upload is there."""

    hash: str
    """`sha256:` or `blake2b:` (256 bits, no key), and the whole file's hash in lower-case
    hex."""


class AssetPutParams(Authentication, total=False):
    """Uploads a file, or the next chunk of one."""

    hash: str
    """`sha256:` or `blake2b:` (256 bits, no key), and the whole file's hash in lower-case
    hex."""
    offset: SupportsIndex
    """Where the chunk starts. Any but the number of bytes that are there fails with
    `conflict`. Default: `0`."""
    size: SupportsIndex
    """Of the whole file. Without it, this chunk is the last."""
    data: str
    """The chunk, in base64."""
    bytes: SupportsIndex
    """In place of `data`: the chunk is this many raw bytes after the request's line, at
    most `max_request_bytes`. On a WebSocket they are the next message, a binary one."""


class AssetGetParams(Authentication, total=False):
    """Gives a chunk of an upload, of up to 4 MiB."""

    hash: str
    """`sha256:` or `blake2b:` (256 bits, no key), and the whole file's hash in lower-case
    hex."""
    offset: SupportsIndex
    """Where the chunk starts. Default: `0`."""
    encoding: Literal["base64", "binary"]
    """In `data`, or as `bytes` bytes after the reply's line. Default: `'base64'`."""


class Long(TypedDict, total=False):
    """For requests that can take a while."""

    job: str
    """A name for `cancel` and `status`."""
    timeout: SupportsFloat
    """Fail with `timeout` after this many seconds."""
    progress: Boolean
    """Send `progress` events before the reply. Default: `False`."""


class AssetResolveParams(Long, Authentication, total=False):
    """Says which of a client's files a model or a document needs."""

    path: AnyPath | Array
    """The key in `files` of a model or a scene document."""
    documents: Sequence[Mapping[str, Any]] | Array
    """Scene documents or patches, in place of `path`. They count as files in the first of
    `roots`."""
    files: Mapping[str, str | None]
    """Files that the client has, by their paths from the top of its file system, with no
    slash at the start. Each has its upload's hash, or null if it has not been sent."""
    roots: Sequence[str]
    """Up to 1000 of the client's folders, in the same form, that take the place of the
    asset roots."""


class WhichScene(TypedDict, total=False):
    """For requests on a scene."""

    scene: str
    """The scene's name. Default: `'default'`."""
    if_hash: str
    """Fail with `conflict` unless the scene has this hash."""


class WhichDevice(TypedDict, total=False):
    """For requests whose result warns if the daemon has a card that it cannot use."""

    if_device: Literal["cpu", "cuda"]
    """Fail with `conflict` unless the daemon renders on this. With "cpu", an unused card is
    no warning, and does not fail `strict`."""


class SceneLoadParams(WhichScene, Long, WhichDevice, Authentication, total=False):
    """Makes a scene resident."""

    files: Mapping[str, str]
    """Relative paths, each with the hash of an upload. Files are looked for here before the
    asset roots."""
    studio: Boolean | Literal["auto"]
    """Makes a product shot: adds the environment "studio", a floor that shows shadows, and
    a close framing, each unless a document has its own. "auto" does so only if the scene
    would be dark. Default: `False`."""
    environment: Environment | Unchecked | Literal["auto", "studio"]
    """Replaces the scene's environment."""
    strict: Boolean
    """Makes warnings errors, but for the notes on a dark model and on a camera that misses
    it. Default: `False`."""
    ttl: SupportsFloat | None
    """Unload the scene when it has not been used for this many seconds."""


class SceneEditParams(WhichScene, Long, WhichDevice, Authentication, total=False):
    """Changes a scene: all of the patch, or none of it."""

    files: Mapping[str, str]
    """As in `scene.load`, and laid over the scene's own. A path that the scene uses is read
    again if its upload differs, so `patch` may be left out."""
    strict: Boolean
    """Makes warnings errors. Default: `False`."""


class SceneGetParams(WhichScene, Authentication, total=False):
    """Gives a scene's document."""


class SceneTexturesParams(WhichScene, Authentication, total=False):
    """Lists the textures of a material, with a thumbnail of each."""

    material: str
    """The material's key."""
    size: SupportsIndex
    """The most pixels on a side of a thumbnail. Default: `128`."""


class ViewSetParams(Settings, Authentication, total=False):
    """Changes a view's settings: only the keys given."""

    camera: Camera | Unchecked
    """Changes the camera in the same step."""
    ttl: SupportsFloat | None
    """Delete the view when it has not been used for this many seconds."""
    scene: str
    """The scene that the view looks at. A view keeps its scene until given another; a new
    one gets "default"."""
    if_hash: str
    """Fail with `conflict` unless the view's scene has this hash."""


class WhichView(TypedDict, total=False):
    """For requests on a view, which comes into being at its first use."""

    view: str
    """The view's name. Default: `'default'`."""
    scene: str
    """The scene that the view looks at. A view keeps its scene until given another; a new
    one gets "default"."""
    if_hash: str
    """Fail with `conflict` unless the view's scene has this hash."""


class ViewGetParams(WhichView, Authentication, total=False):
    """Gives a view's settings."""


class CameraSetParams(WhichView, Camera, Authentication, total=False):
    """Changes a view's camera: only the keys given."""


class CameraGetParams(WhichView, Authentication, total=False):
    """Gives a view's camera."""


class CameraMoveParams(WhichView, Authentication, total=False):
    """Moves a view's camera from where it is."""

    frame: Boolean
    """Keep the direction, and move so that the whole scene fits."""
    orbit: Sequence[SupportsFloat] | Array
    """Degrees around the target: to the right, and upwards. It stops short of the poles."""
    pan: Sequence[SupportsFloat] | Array
    """Moves position and target right and up, in scene units."""
    dolly: SupportsFloat
    """Moves forwards by this many scene units; backwards if negative. The target stays,
    unless the camera would reach it."""


class FrameGetParams(Output, Outputs, Labelling, Long, WhichDevice, Authentication, total=False):
    """Gives a view's picture so far, which has at least one sample."""

    wait: Boolean
    """Wait until the view is done. If it restarts meanwhile, wait for the new picture.
    Default: `False`."""
    scene: str
    """The scene that the view looks at. A view keeps its scene until given another; a new
    one gets "default"."""
    if_hash: str
    """Fail with `conflict` unless the view's scene has this hash."""


class FrameSubscribeParams(Output, Outputs, Labelling, WhichDevice, Authentication, total=False):
    """Sends a view's pictures as `frame` events, as it changes and clears up."""

    max_fps: SupportsFloat
    """The most frames in a second. They come less often as the picture settles. Default:
    `30`."""
    max_width: SupportsIndex
    """Wider pictures are scaled down to this."""
    max_in_flight: SupportsIndex
    """Send no more than this many frames that `frame.ack` has not confirmed. Use 2 over a
    network."""
    adaptive: Boolean
    """Send smaller PNG or JPEG frames while the view changes, if the device or, by the
    acknowledgements, the network would fall behind. Default: `True`."""
    scene: str
    """The scene that the view looks at. A view keeps its scene until given another; a new
    one gets "default"."""
    if_hash: str
    """Fail with `conflict` unless the view's scene has this hash."""


class FrameAckParams(Authentication, total=False):
    """Confirms that a subscription's frame has arrived."""

    view: str
    """The view's name. Default: `'default'`."""
    sequence: SupportsIndex
    """Confirms all frames up to this one. By default, the oldest that is in flight."""


class FrameUnsubscribeParams(Authentication, total=False):
    """Ends this connection's subscription to a view."""

    view: str
    """The view's name. Default: `'default'`."""


class PickParams(WhichView, Long, Authentication, total=False):
    """Says what a view shows at the centre of a pixel."""

    x: SupportsFloat
    """The pixel's column in the whole picture."""
    y: SupportsFloat
    """Its row, from the top."""


class RenderParams(
    WhichScene, Settings, Output, Outputs, Labelling, Long, WhichDevice, Authentication, total=False
):
    """Renders one finished picture, and leaves no state behind."""

    camera: Camera | Unchecked
    """The camera."""
    patch: DocumentPatch | Document | Unchecked
    """As in `scene.edit`, for this picture alone."""
    files: Mapping[str, str]
    """As in `scene.edit`, for this picture alone."""
    strict: Boolean
    """Fail with `bad_file` if the frame would have `warnings`. Default: `False`."""
    user_data: Mapping[str, Any] | Sequence[Any] | Array | str | SupportsFloat | Boolean | None
    """Any JSON of up to 65,536 bytes, which comes back in the frame."""


class SweepParams(
    WhichScene, Settings, Output, Outputs, Labelling, WhichDevice, Authentication, total=False
):
    """Renders a list of variations on a scene, and leaves no state behind."""

    camera: Camera | Unchecked
    """The camera."""
    patch: DocumentPatch | Document | Unchecked
    """As in `scene.edit`, for this sweep alone."""
    files: Mapping[str, str]
    """As in `scene.edit`, for this sweep alone."""
    strict: Boolean
    """Warnings from the sweep's `patch` or `files` fail the sweep, and any other `warnings`
    of a variant fail that variant. Default: `False`."""
    user_data: Mapping[str, Any] | Sequence[Any] | Array | str | SupportsFloat | Boolean | None
    """As in `render`, for each variant that has none of its own."""
    job: str
    """A name for `cancel` and `status`."""
    timeout: SupportsFloat
    """Fail with `timeout` after this many seconds."""


class BatchOutput(Labelling, total=False):
    """The arrays that a batch fills."""

    aov: Pass | LightPass | Sequence[Pass | LightPass]
    """The passes, each of which gets an array. With `labels` the list may be empty.
    Default: `'color'`."""
    color_dtype: Literal["float32", "uint8"]
    """Colour has the values of an NPY, or those of a PNG. Default: `'float32'`."""
    denoise: Boolean | Literal["builtin", "oidn"]
    """As in Output. Default: `False`."""


class BatchParams(
    WhichScene, Settings, BatchOutput, Long, WhichDevice, Authentication, total=False
):
    """Renders many pictures of one size into arrays, and leaves no state behind."""

    camera: Camera | Unchecked
    """The camera."""
    patch: DocumentPatch | Document | Unchecked
    """As in `scene.edit`, for this batch alone."""
    files: Mapping[str, str]
    """As in `scene.edit`, for this batch alone."""
    strict: Boolean
    """Fail with `bad_file` if a picture would have `warnings`. Default: `False`."""
    user_data: Mapping[str, Any] | Sequence[Any] | Array | str | SupportsFloat | Boolean | None
    """As in `render`, for each picture that has none of its own."""


class BatchLayoutParams(Settings, BatchOutput, Authentication, total=False):
    """Says what arrays a batch would fill, so that a client can make the memory for
    them."""

    count: SupportsIndex
    """Of the pictures."""


class FilmMergeParams(Output, Outputs, Labelling, Long, WhichDevice, Authentication, total=False):
    """Joins films of one picture, and gives the whole as a frame."""

    files: Mapping[str, str]
    """As in `checkpoint.load`."""
    exposure: SupportsFloat
    """In place of the films'."""
    tonemap: Literal["neutral", "none", "agx", "aces"]
    """In place of the films'."""


class CheckpointSaveParams(Long, Authentication, total=False):
    """Saves a view, with its samples so far and its scene's document, in the state
    folder."""

    view: str
    """The view's name. Default: `'default'`."""
    if_hash: str
    """Fail with `conflict` unless the view's scene has this hash."""


class CheckpointLoadParams(Long, Authentication, total=False):
    """Brings back a checkpoint's scene and view, which goes on rendering."""

    view: str
    """The view to make or replace. Default: `'default'`."""
    upload: str
    """An uploaded film, in place of `name`."""
    scene: str
    """The name for its scene; by default the one that it had."""
    ttl: SupportsFloat | None
    """For both the view and its scene."""
    files: Mapping[str, str]
    """As in `scene.load`; by default those of the uploads that it had which are here."""


class CheckpointListParams(Authentication, total=False):
    """Lists the checkpoints that were saved by name."""


class CheckpointDeleteParams(Authentication, total=False):
    """Deletes a checkpoint that was saved by name."""

    name: str
    """The checkpoint's."""


class StatusParams(Authentication, total=False):
    """Says what the daemon holds and is doing."""


class CancelParams(Authentication, total=False):
    """Ends a long request, which then fails with `cancelled`."""

    job: str
    """The request's `job`."""


class ViewDeleteParams(Authentication, total=False):
    """Deletes a view, and replies when its memory is free."""

    view: str
    """The view's name. Default: `'default'`."""


class SceneUnloadParams(WhichScene, Authentication, total=False):
    """Removes a scene and deletes its views. It replies when their memory is free, but for
    what other scenes or running requests use."""


class ShutdownParams(Authentication, total=False):
    """Stops the daemon."""

    drain: Boolean
    """Let long requests that are under way finish first. Requests for more work fail with
    `draining`. Default: `False`."""
