"""The CPU back end's traversal beside Embree's, on one thread and the same random rays."""

import json
import subprocess

from harness import BINARIES, SCENES

from . import scenes


def run() -> None:
    print("| scene | Mrays/s | Embree | ratio |\n|---|---|---|---|")
    for model in (scenes.CORNELL, scenes.SPONZA, scenes.HALL, scenes.VEACH):
        command = [str(BINARIES / "compare_traversal"), "cpu", str(SCENES), model, "1000000"]
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        ours, theirs = report["mrays"], report["embree_mrays"]
        print(f"| {model.split('/')[1]} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |")
