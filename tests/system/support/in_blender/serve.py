"""Installs the add-on's zip, and then calls a function for each line of standard input."""

import importlib
import itertools
import json
import os
import sys
import traceback
from pathlib import Path

import bpy
import numpy as np

bpy.utils.expose_bundled_modules()
archive, folder = sys.argv[1], Path(sys.argv[2])
numbers = itertools.count()


def as_file(value):
    if isinstance(value, np.generic):
        return value.item()
    path = folder / f"{next(numbers)}.npy"
    np.save(path, value)
    return {"npy": str(path)}


def serve(replies):
    bpy.ops.extensions.package_install_files(
        filepath=archive, repo="user_default", enable_on_install=True
    )
    for line in sys.stdin:
        function, arguments, options = json.loads(line)
        module, name = function.split(".")
        try:
            reply = {
                "result": getattr(importlib.import_module(module), name)(*arguments, **options)
            }
        except Exception:
            reply = {"error": traceback.format_exc()}
        sys.stdout.flush()  # Tests read the log after the reply.
        print(json.dumps(reply, default=as_file), file=replies, flush=True)
    bpy.ops.preferences.addon_disable(module="bl_ext.user_default.photond")


try:
    # Blender prints to standard output, so the replies get a copy of it and Blender gets the log.
    own = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    serve(own)
except BaseException:
    traceback.print_exc()
# The bpy module can hang as Python ends, if a class of Blender's has been derived from.
os._exit(0)
