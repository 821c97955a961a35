"""Writes an animation as one document with keyframes, which a farm renders without Blender."""

import json
import shlex
from pathlib import Path
from typing import Any

import photond.files

from . import blobs, motion, passes, settings
from .bakes import Cancelled
from .blobs import Json
from .final import report_lost, waiting_baker
from .node_trees import Lose
from .scenes import SECTIONS

DOCUMENT, COMMAND = "scene.json", "render.sh"
# Numbers that cannot have keyframes. An entry in which one changes is stored once for each value.
FIXED = {"id", "category", "tex_coord", "time"}

Frames = dict[int, Json]  # One entry, in each frame that has it.


def _is_numeric(key: str, value: object) -> bool:
    if isinstance(value, list):
        return bool(value) and _is_numeric(key, value[0])
    return key not in FIXED and type(value) in (int, float)


def _form(entry: Json) -> Json:
    """The entry less all that keyframes can change."""
    form: Json = {}
    for key, value in entry.items():
        if _is_numeric(key, value):
            form[key] = len(value) if isinstance(value, list) else None
        elif key != "keyframes":
            form[key] = _form(value) if isinstance(value, dict) else value
    return form


def _tracks(samples: list[Json]) -> Json:
    """A list for each number that differs among entries of one form."""
    tracks: Json = {}
    for key, value in samples[0].items():
        values = [sample[key] for sample in samples]
        if any(each != value for each in values):
            tracks[key] = _tracks(values) if isinstance(value, dict) else values
    return tracks


def _animated(frames: Frames, every: list[int], rate: float) -> Json:
    """One entry for frames in which it has one form. In the other frames it is hidden."""
    first = next(iter(frames.values()))
    plain = {key: value for key, value in first.items() if key != "keyframes"}
    played = {
        key: lists[0] for e in frames.values() for key, lists in e.get("keyframes", {}).items()
    }
    played.pop("time", None)
    comes_and_goes = len(frames) < len(every)
    samples: list[tuple[float, Json]] = []
    for frame in every:
        entry = frames.get(frame, first)
        keyframes = dict(entry.get("keyframes", {})) if frame in frames else {}
        still = played | {key: value for key, value in entry.items() if key != "keyframes"}
        still |= (
            {"visible": frame in frames and entry.get("visible", True)} if comes_and_goes else {}
        )
        # What appears must be there before its frame's time, which the daemon may round down.
        times = keyframes.pop("time", [(frame - 0.25 * comes_and_goes) / rate])
        for index, time in enumerate(times):
            if not samples or time > samples[-1][0] + 1e-3 / rate:
                samples.append(
                    (time, still | {key: lists[index] for key, lists in keyframes.items()})
                )
    kept = [
        sample
        for index, sample in enumerate(samples)
        if not 0 < index < len(samples) - 1
        or not samples[index - 1][1] == sample[1] == samples[index + 1][1]
    ]
    if not (tracks := _tracks([entry for _, entry in kept])):
        return plain
    if comes_and_goes and not played:
        tracks["interpolation"] = "step"
    return plain | {"keyframes": {"time": [time for time, _ in kept], **tracks}}


def _by_form(frames: Frames) -> list[Frames]:
    forms: dict[str, Frames] = {}
    for frame, entry in frames.items():
        forms.setdefault(json.dumps(_form(entry), sort_keys=True), {})[frame] = entry
    return list(forms.values())


class Timeline:
    """Gathers the frames' documents, and writes each file when it is first seen."""

    def __init__(self, folder: Path, rate: float) -> None:
        self._folder, self._rate = folder, rate
        self._frames: list[int] = []
        self._entries: dict[str, dict[str, Frames]] = {section: {} for section in SECTIONS}
        self._whole: dict[str, Frames] = {"environment": {}, "camera": {}}
        (folder / "files").mkdir(parents=True, exist_ok=True)

    def add(self, frame: int, document: Json) -> None:
        for name, part in blobs.files_of(document).items():
            if not (path := self._folder / name).exists():
                photond.files.write_whole(path, blobs.content_of(part))
        document = json.loads(json.dumps(document))  # The copy does not hold the files' content.
        self._frames.append(frame)
        for section, entries in self._entries.items():
            for key, entry in document[section].items():
                frames = entries.setdefault(key, {})
                last = frames.get(self._frames[max(len(self._frames) - 2, 0)])
                frames[frame] = last if last is not None and last == entry else entry
        for key, frames in self._whole.items():
            frames[frame] = document[key]

    def document(self, lose: Lose) -> Json:
        document: Json = {"up_axis": "z", **{section: {} for section in SECTIONS}}
        renamed: dict[tuple[str, str, int], str] = {}
        for section, entries in self._entries.items():
            for key, frames in entries.items():
                for frame, entry in frames.items():
                    if "material" in entry:
                        material = renamed["materials", entry["material"], frame]
                        frames[frame] = entry | {"material": material}
                model = key.removesuffix("/mesh")
                is_node = (
                    section == "objects"
                    and model != key
                    and "parent" not in next(iter(frames.values()))
                )
                if is_node:  # A model's node goes by the key that the model has in each frame.
                    versions: dict[str, Frames] = {}
                    for frame, entry in frames.items():
                        versions.setdefault(f"{renamed[section, model, frame]}/mesh", {})[frame] = (
                            entry
                        )
                else:
                    versions = {
                        f"{key}@{min(each)}" if index else key: each
                        for index, each in enumerate(_by_form(frames))
                    }
                for name, version in versions.items():
                    renamed |= {(section, key, frame): name for frame in version}
                    every = list(version) if section == "materials" or is_node else self._frames
                    document[section][name] = _animated(version, every, self._rate)
        for key, frames in self._whole.items():
            first, *others = _by_form(frames)
            if others:
                lose(
                    f"The {key} changes in more than its numbers at frame {min(others[0])}, "
                    "which an export cannot hold"
                )
            document[key] = _animated(first, list(first), self._rate)
        return document


def _command(scene: Any, frames: range, keys: Json) -> str:
    words = ["--fps", str(settings.frame_rate(scene))]
    if not scene.cycles.use_animated_seed:
        words.append("--fixed-seed")
    for key, value in keys.items():
        if value is not None:
            words.append(f"{key}={value if isinstance(value, str) else json.dumps(value)}")
    return (
        "#!/bin/sh\n"
        "# Renders the frames that $FRAMES lists into $OUTPUT. $RENDER may be photond-cluster.\n"
        'here=$(dirname "$0")\n'
        f'exec ${{RENDER:-photonctl render}} "$here/{DOCUMENT}" '
        f'--frames "${{FRAMES:-{frames[0]}-{frames[-1]}:{frames.step}}}" '
        '-o "${OUTPUT:-$here/####.exr}" \\\n'
        f'  {shlex.join(words)} "$@"\n'
    )


def write(engine: Any, depsgraph: Any, folder: Path, frames: range) -> None:
    """Runs in place of a render, since only a render has the scene as a render evaluates it."""
    scene, layer, baker = depsgraph.scene, depsgraph.view_layer, waiting_baker(engine)
    timeline, current = Timeline(folder, float(settings.frame_rate(scene))), scene.frame_current
    lost: list[str] = []
    keys: Json = {}

    def camera() -> Any:
        markers = sorted((m for m in scene.timeline_markers if m.camera), key=lambda m: m.frame)
        passed = [marker for marker in markers if marker.frame <= frame] or markers[:1]
        return (passed[-1].camera if passed else scene.camera).evaluated_get(depsgraph)

    try:
        for index, frame in enumerate(frames):
            if engine.test_break():
                raise Cancelled
            engine.update_stats("", f"Exporting frame {frame}")
            engine.update_progress(index / len(frames))
            engine.frame_set(frame, 0.0)
            document, timing, lines = motion.read_frame(
                depsgraph, camera, baker, engine.frame_set, frame
            )
            timeline.add(frame, document)
            view = settings.final(depsgraph.scene_eval, layer, document, lines.append)
            bounces = max(view["max_bounces"], keys.get("max_bounces", 0))
            keys = view | {"shutter": timing.get("shutter"), "max_bounces": bounces}
            lost += lines
    finally:
        engine.frame_set(current, 0.0)
    keys |= {"seed": scene.cycles.seed, "denoise": passes.denoises(scene, layer) or None}
    if aovs := [
        aov for aov in passes.Passes(scene, layer, document, lost.append).aovs if aov != "color"
    ]:
        keys["aov"] = ["color", *aovs]
    if scene.cycles.film_exposure != 1:
        lost.append(f'Scene "{scene.name}": an exported EXR does not have the film\'s Exposure')
    text = json.dumps(timeline.document(lost.append), separators=(",", ":"))
    photond.files.write_whole(folder / DOCUMENT, text.encode())
    photond.files.write_whole(folder / COMMAND, _command(scene, frames, keys).encode())
    (folder / COMMAND).chmod(0o755)
    report_lost(engine, scene, lost)
