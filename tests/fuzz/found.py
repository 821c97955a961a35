"""Inputs that once broke a target, cut down to their causes."""

from seed_files import lines

FOUND = {
    "documents": {
        "refused-array-for-object": lines(
            {"objects": {"a": {"sphere": {}}}}, {"objects": {"a": [1, 1, 2]}}
        ),
        "lens-that-runs-away-in-smoke": lines(
            {
                "media": {
                    "a": {"file": "g.npy"},
                    "b": {"bounds": {"min": [1, -1, -1], "max": [2, 1, 2]}, "anisotropy": 0.5},
                    "c": {"density": 0.1, "albedo": [1, 1, 1]},
                },
                "camera": {
                    "position": [0.5, 0.5, 2],
                    "intrinsics": {
                        "fx": 1e-6,
                        "fy": 1e-6,
                        "cx": -1e12,
                        "cy": -1e12,
                        "distortion": [-1e6, 1, 1e6, 2],
                    },
                },
            }
        ),
    },
    "formats": {
        "group-with-no-whole-face": b"obj\nv 0 0 0\nv 1 0 0\nv 0 1 0\ng a\nf 1 2\ng b\nf 1 2 3\n",
    },
}
