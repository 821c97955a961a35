"""Inputs that once broke a target, cut down to their causes."""

from seed_files import lines

FOUND = {
    "documents": {
        "refused-array-for-object": lines(
            {"objects": {"a": {"sphere": {}}}}, {"objects": {"a": [1, 1, 2]}}
        ),
    },
}
