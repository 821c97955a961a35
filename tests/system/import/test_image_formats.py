"""Each image format against Pillow or its specification, and what is said of what is ignored."""

import io
import struct

import numpy as np
import pytest
from documents import WHITE_SKY, facing_camera, lambert, square, to_linear
from image_files import bmp, encoded, exr, hdr, raw_png, tiff
from models import Gltf, Imported, write
from PIL import Image, ImageCms, ImageOps

RANDOM = np.random.default_rng(7)
RGBA = Image.fromarray(RANDOM.integers(0, 256, (5, 7, 4), "u1"))
RGB = RGBA.convert("RGB")
SHORTS = RANDOM.integers(0, 65536, (19, 18, 4), "u2")
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def imported(tmp_path):
    def import_image(data, **options):
        write(tmp_path / "image", data)
        return Imported(tmp_path / "image", "picture", **options)

    return import_image


@pytest.fixture
def decode(imported):
    def texels(data):
        model = imported(data)
        assert model["warnings"] == []
        (image,) = model["images"]
        dtype = "<f4" if image["floats"] else "<u2" if image.get("shorts") else "u1"
        return model.array(image["texels"], image["height"], image["width"], 4, dtype=dtype)

    return texels


def by_pillow(data):
    return np.array(Image.open(io.BytesIO(data)).convert("RGBA"))


def test_tga_bmp_and_tiff_of_every_mode_have_the_pixels_that_pillow_reads(decode):
    files = [
        encoded(RGBA.convert(mode), "tga", rle=rle, orientation=1 if rle else -1, id_section=b"hi")
        for mode in ("L", "LA", "RGB", "RGBA")
        for rle in (False, True)
    ]
    files += [encoded(RGB.quantize(9), kind) for kind in ("tga", "bmp", "tiff")]
    files += [encoded(RGB.convert(mode), "bmp") for mode in ("1", "L", "RGB")]
    files += [encoded(RGBA.convert(mode), "tiff") for mode in ("1", "L", "LA", "RGBA", "CMYK")]
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits"):
        files.append(encoded(RGBA, "tiff", compression=compression))
    files.append(encoded(RGB, "tiff", big_tiff=True))
    files.append(encoded(RGB.convert("YCbCr"), "tiff", compression="jpeg"))
    for i, data in enumerate(files):
        np.testing.assert_array_equal(decode(data), by_pillow(data), f"file {i}")


def tga(pixels, descriptor, trailer=b""):
    header = struct.pack("<3B5x4H2B", 0, 0, 2, 0, 0, len(pixels) // 4, 1, 32, descriptor)
    return header + bytes(pixels) + trailer


def test_a_tga_may_run_from_the_right_and_have_unused_or_premultiplied_alpha(decode):
    assert decode(tga([1, 2, 3, 0, 4, 5, 6, 0], 16)).tolist() == [[[6, 5, 4, 255], [3, 2, 1, 255]]]
    assert decode(tga([1, 2, 3, 0], 8)).tolist() == [[[3, 2, 1, 0]]]
    trailer = struct.pack("<H492xBII", 495, 4, 22, 0) + b"TRUEVISION-XFILE.\0"
    assert decode(tga([10, 20, 51, 51], 8, trailer)).tolist() == [[[255, 100, 50, 51]]]


def test_every_version_of_the_bmp_header_is_read(decode):
    red, blue = [255, 0, 0, 255], [0, 0, 255, 255]
    masks = (0xFF00, 0xFF0000, 0xFF000000, 0xFF)
    files = [
        bmp(1, 2, 1, b"\0...\x80...", 12, palette=b"\xff\0\0\0\0\xff"),
        bmp(1, 2, 4, b"\0...\x10...", 124, palette=b"\xff\0\0\0\0\0\xff\0"),
        bmp(1, -2, 24, b"\0\0\xff.\xff\0\0", gap=10),
        bmp(1, 2, 16, b"\x1f\0..\0\xf8..", masks=(0xF800, 0x7E0, 0x1F)),
        bmp(1, 2, 32, b"\xff\0\0\0\0\0\xff\0"),
        *(bmp(1, 2, 32, b"\xff\0\0\xff\xff\xff\0\0", size, masks) for size in (56, 108, 124)),
    ]
    for i, data in enumerate(files):
        assert decode(data).tolist() == [[red], [blue]], i


def test_sixteen_bits_are_kept_in_every_layout(decode):
    npy = io.BytesIO()
    np.save(npy, SHORTS)
    files = [raw_png(SHORTS, 16, 6), raw_png(SHORTS, 16, 6, interlaced=True), npy.getvalue()]
    files += [tiff(SHORTS), tiff(SHORTS, ">", tile=16), tiff(SHORTS, planar=True)]
    files.append(tiff(SHORTS, tile=16, planar=True))
    for i, data in enumerate(files):
        np.testing.assert_array_equal(decode(data), SHORTS, f"file {i}")
    grey = SHORTS[..., :1]
    expected = np.dstack([grey, grey, grey, np.full_like(grey, 65535)])
    by_library = Image.fromarray(grey[..., 0])
    for data in (encoded(by_library), encoded(by_library, "tiff"), tiff(~grey, tags={262: [0]})):
        np.testing.assert_array_equal(decode(data), expected)


def test_a_tiff_may_hold_floats_or_associated_alpha(decode):
    for dtype in ("f2", "f4", "f8"):
        values = np.array([[[0.25, 3, 1000]], [[0, 1, 2]]], dtype)
        np.testing.assert_array_equal(decode(tiff(values, ">")), np.dstack([values, [[1], [1]]]))
    premultiplied = np.array([[[10, 20, 51, 51]]], "u1")
    assert decode(tiff(premultiplied, tags={338: [1]})).tolist() == [[[50, 100, 255, 51]]]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_tiff_is_turned_upright(decode, orientation):
    for stored in (RGB, RGB.quantize(9)):
        turned = stored.copy()
        turned.getexif()[274] = orientation
        expected = np.array(ImageOps.exif_transpose(turned).convert("RGBA"))
        data = encoded(stored, "tiff", tiffinfo={274: orientation})
        np.testing.assert_array_equal(decode(data), expected)


def test_a_jpeg_that_libjpeg_reads_has_its_pixels(decode):
    large = RGB.resize((40, 24))
    clean, progressive = encoded(large, "jpeg"), encoded(large, "jpeg", progressive=True)
    frame = clean.index(b"\xff\xc0")
    np.testing.assert_array_equal(decode(clean), by_pillow(clean))
    for data in (clean[:frame] + b"junk" + clean[frame:], clean[:-2], clean + b"trailer"):
        np.testing.assert_array_equal(decode(data), by_pillow(clean))
    np.testing.assert_array_equal(decode(progressive[:-2]), by_pillow(progressive))
    # Four luminance blocks for each unit, in a column and not in a square.
    tall = bytearray(encoded(large.resize((16, 16)), "jpeg", subsampling=2))
    frame = tall.index(b"\xff\xc0")
    tall[frame + 5 : frame + 12] = struct.pack(">2H3B", 32, 8, 3, 1, 0x14)
    np.testing.assert_array_equal(decode(bytes(tall)), by_pillow(bytes(tall)))


def test_radiances_exposures_multiply_and_every_orientation_is_upright(decode):
    upright = np.arange(2, 8).reshape(2, 3) / 8
    variables = "EXPOSURE=4\nEXPOSURE= 5e-1\nCOLORCORR=1 2 4\nPIXASPECT=1\nGAMMA=1\n"
    np.testing.assert_array_equal(
        decode(hdr(upright, variables))[..., :3], upright[..., None] / [2, 4, 8]
    )
    for y, rows in [("-Y 2", upright), ("+Y 2", upright[::-1])]:
        for x, stored in [("+X 3", rows), ("-X 3", rows[:, ::-1])]:
            for data in (hdr(stored, "", f"{y} {x}"), hdr(stored.T, "", f"{x} {y}")):
                np.testing.assert_array_equal(decode(data)[..., 0], upright, f"{y} {x}")


def test_what_cannot_be_read_is_refused_with_its_cause(imported):
    whole = [encoded(RGB.resize((40, 24)), kind) for kind in ("tga", "bmp", "jpeg")]
    whole += [
        encoded(RGB, "tga", rle=True),
        encoded(RGB.resize((40, 24)), "jpeg", progressive=True),
    ]
    cases = [(data[: len(data) - 40], "ends early") for data in whole]
    cases += [
        (whole[-1][: whole[-1].rindex(b"\xff\xda")], "ends early"),
        (tiff(SHORTS, tags={273: [10**6] * 10}), "TIFF"),
        (tiff(SHORTS.astype("i2")), "signed 16-bit"),
        (tiff(SHORTS, tile=16, tags={322: [1 << 20], 323: [1 << 20]}), "TIFF"),
        (bmp(1, 1, 32, bytes(4), masks=(0x3FF00000, 0xFFC00, 0x3FF)), "convert it to PNG"),
        (hdr(np.ones((1, 1))).replace(b"rgbe", b"xyze"), "ra_xyze"),
        (hdr(np.ones((1, 1)), "", "-Y 1 +Y 1"), "its size"),
        (b"DDS " + bytes(200), "DDS is not supported"),
    ]
    for i, (data, words) in enumerate(cases):
        assert words in imported(data, may_fail=True).get("error", ""), i
    for data in (*whole[:3], tiff(SHORTS)):
        assert "max_texture_pixels" in imported(data, may_fail=True, max_texture_pixels=99)["error"]


def exif(orientation):
    data = Image.Exif()
    data[274] = orientation
    return data.tobytes()


def test_what_would_change_the_picture_is_named_and_other_metadata_is_not(imported):
    white = np.ones((1, 2, 4))
    jpeg = encoded(RGB.resize((40, 24)), "jpeg", restart_marker_rows=1)
    cases = [
        *((encoded(RGB, kind, exif=exif(6)), "orientation") for kind in ("png", "jpeg", "webp")),
        *((encoded(RGB, kind, exif=exif(1)), None) for kind in ("png", "jpeg", "webp")),
        (encoded(RGB, "png", save_all=True, append_images=[RGB.rotate(90)]), "frames"),
        (encoded(RGB, "tiff", save_all=True, append_images=[RGB]), "pages"),
        (encoded(RGB, "tiff", save_all=True, append_images=[RGB.reduce(2)]), None),
        (jpeg.replace(b"\xff\xd0", b"\xff\xd5"), "damaged"),
        (hdr(np.ones((1, 1)), "PRIMARIES= .708 .292 .17 .797 .131 .046 .3127 .329\n"), "primaries"),
        (hdr(np.ones((1, 1)), "PRIMARIES=0 0 0 0 0 0 0 0\nSOFTWARE=x\n"), None),
        (hdr(np.ones((1, 1)), "EXPOSURE=0\n"), "EXPOSURE"),
        (exr(white, chromaticities=[0.713, 0.293, 0.165, 0.83, 0.128, 0.044, 0.322, 0.338]), None),
        (exr(white, chromaticities=[0] * 8), "chromaticities"),
        (exr(white, chromaticities=[0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329]), None),
        (exr(white, display=(0, 0, 3, 3)), "display window"),
        (exr(white * [-1, 1, 1, 1]), "negative"),
        (exr(white * [-1e-4, 1, 1, 1]), None),
        (exr(white * [np.nan, 1, 1, 1]), "not numbers"),
    ]
    for i, (data, word) in enumerate(cases):
        assert [word in text for text in imported(data)["warnings"]] == [True] * bool(word), i


def test_a_profile_other_than_srgb_is_named_only_where_the_image_is_a_colour(client, tmp_path):
    red = SRGB_PROFILE.index(b"rXYZ")
    (at,) = struct.unpack_from(">I", SRGB_PROFILE, red + 4)
    wide = SRGB_PROFILE[: at + 8] + struct.pack(">i", 39960) + SRGB_PROFILE[at + 12 :]
    linear = raw_png(SHORTS, 16, 6, chunks=[b"gAMA" + struct.pack(">I", 100000)])

    def warnings(data, key):
        write(tmp_path / "t", data)
        materials = {"a": lambert(1, **{key: {"file": "t"}})}
        document = {"objects": {"a": square("a")}, "materials": materials, "environment": WHITE_SKY}
        return client.call("scene.load", document=document)["warnings"]

    for kind in ("png", "jpeg", "webp", "tiff"):
        assert not warnings(encoded(RGB, kind, icc_profile=SRGB_PROFILE), "base_color_texture")
        (text,) = warnings(encoded(RGB, kind, icc_profile=wide), "base_color_texture")
        assert text.startswith("materials.a.base_color_texture: its colour profile")
    assert warnings(linear, "emissive_texture")
    assert not warnings(linear, "normal_texture")
    assert client.call("scene.load", document={"environment": {"file": "t"}})["warnings"]
    model = Gltf().square()  # glTF says that profiles must be ignored.
    texture = {"index": model.add("textures", source=model.image(linear))}
    model["materials"][0]["pbrMetallicRoughness"] = {"baseColorTexture": texture}
    document = {"objects": {"m": model.placed(tmp_path)}, "environment": WHITE_SKY}
    assert not client.call("scene.load", document=document)["warnings"]


def shown(renderer, material, aov="color", environment=WHITE_SKY, spp=1):
    document = {"objects": {"a": square("a")}, "materials": {"a": material}}
    renderer.call("scene.load", document={**document, "environment": environment}, strict=True)
    picture = renderer.picture(width=2, height=2, spp=spp, aov=aov, camera=facing_camera(0.5))
    return picture.mean((0, 1))


def test_sixteen_bits_reach_colours_normals_alpha_and_the_environment(renderer, assets):
    codes = np.array([[[32900, 32800, 65000]]], "u2")
    write(assets / "deep.png", raw_png(codes, 16, 2))
    write(assets / "shallow.png", raw_png(codes // 257, 8, 2))
    deep, fractions = {"file": "deep.png"}, codes[0, 0] / 65535
    albedo = shown(renderer, lambert(1, base_color_texture=deep), "albedo")
    np.testing.assert_allclose(albedo, to_linear(fractions), atol=2e-5)
    normal = 2 * fractions - 1
    result = shown(renderer, lambert(1, normal_texture=deep), "normal")
    np.testing.assert_allclose(result, normal / np.linalg.norm(normal), atol=1e-4)
    for cutoff, alpha in [(0.5004, 1), (0.5006, 0)]:  # The map's green is 0.5005.
        material = lambert(1, alpha_texture=deep, alpha_mode="mask", alpha_cutoff=cutoff)
        assert shown(renderer, material, "alpha") == alpha
    for environment in (deep, {"faces": ["shallow.png"] * 4 + ["deep.png"] * 2}):
        result = shown(
            renderer, lambert(1, alpha_mode="mask", alpha_cutoff=2), "color", environment
        )
        np.testing.assert_allclose(result, to_linear(fractions), atol=2e-5)


def test_an_exrs_colours_are_divided_by_alpha_except_in_an_environment(renderer, assets):
    write(assets / "haze.exr", exr(np.array([[[0.05, 0.1, 0.2, 0.25]]])))
    haze = {"file": "haze.exr"}
    card = {"base_color": [1, 1, 1], "unlit": True, "base_color_texture": haze}
    np.testing.assert_allclose(shown(renderer, card), [0.2, 0.4, 0.8], rtol=1e-4)
    over_black = shown(renderer, {**card, "alpha_mode": "blend"}, "color", {"color": [0] * 3}, 4096)
    np.testing.assert_allclose(over_black, [0.05, 0.1, 0.2], rtol=0.05)
    nothing = lambert(1, alpha_mode="mask", alpha_cutoff=2)
    np.testing.assert_allclose(shown(renderer, nothing, "color", haze), [0.05, 0.1, 0.2], rtol=1e-4)
