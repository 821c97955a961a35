"""UsdSkel. Joints become nodes, skinning a skin, and blend shapes morph targets."""

from typing import Any

import numpy as np
from pxr import Usd, UsdSkel

from .channel import Array, ConversionError
from .deformation import Deformation, points_at
from .model import Model


def _trs(transforms: Any) -> dict[str, Array]:
    translations, rotations, scales = UsdSkel.DecomposeTransforms(transforms)
    # NumPy sees a quaternion as (x, y, z, w), which is a document's order too.
    parts = {"translation": translations, "rotation": rotations, "scale": scales}
    return {name: np.nan_to_num(np.array(part, float)) for name, part in parts.items()}


def _dense(offsets: Any, points: Any, count: int) -> Array | None:
    """A blend shape's offsets for all points."""
    if not offsets:
        return None
    rows = np.zeros((count, 3), np.float32)
    rows[np.asarray(points) if len(points) else slice(None)] = offsets
    return rows


class Skeletons:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._cache = UsdSkel.Cache()
        self._joint_nodes: dict[object, list[int]] = {}  # By the skeleton's path.
        self._unbound: list[tuple[int, Any, Any]] = []
        self.count = 0  # Of the SkelRoots so far.

    def enter_root(self, prim: Any) -> None:
        self.count += 1
        self._cache.Populate(UsdSkel.Root(prim), Usd.TraverseInstanceProxies())

    def add_joints(self, prim: Any, node: int) -> None:
        model, query = self._model, self._cache.GetSkelQuery(UsdSkel.Skeleton(prim))
        self.count += 1
        if not query or not (local := query.ComputeJointLocalTransforms(model.timeline.rest)):
            return
        rest, parents = _trs(local), query.GetTopology().GetParentIndices()
        nodes: list[int] = []
        for i, name in enumerate(query.GetJointOrder()):
            values = {key: rows[i].tolist() for key, rows in rest.items()}
            parent = nodes[parents[i]] if parents[i] >= 0 else node
            nodes.append(model.add_node(f"{prim.GetPath()}/{name}", parent, **values))
        self._joint_nodes[prim.GetPath()] = nodes
        animation = query.GetAnimQuery()
        times = list(animation.GetJointTransformTimeSamples()) if animation else []
        samples = [_trs(query.ComputeJointLocalTransforms(time)) for time in times]
        for key in rest if len(times) > 1 else ():
            curves = np.stack([sample[key] for sample in samples], 1)
            for joint, curve in zip(nodes, curves, strict=True):
                if (curve != curve[0]).any():
                    model.channels.append(model.channel(key, times, curve, node=joint))

    def _add_blend_shapes(self, prim: Any, query: Any, skeleton: Any, result: Deformation) -> None:
        model, shapes = self._model, UsdSkel.BlendShapeQuery(UsdSkel.BindingAPI(prim))
        animation = self._cache.GetSkelQuery(skeleton).GetAnimQuery()
        count, points = (
            len(points_at(prim, model.timeline.rest)),
            shapes.ComputeBlendShapePointIndices(),
        )
        for i, offsets in enumerate(shapes.ComputeSubShapePointOffsets()):
            index, between = shapes.GetBlendShapeIndex(i), shapes.GetInbetween(i)
            moves = _dense(offsets, points[index], count)
            result.offsets.append(np.zeros((count, 3), np.float32) if moves is None else moves)
            turns = (between or shapes.GetBlendShape(index)).GetNormalOffsetsAttr()
            is_shape = turns and moves is not None
            result.normal_offsets.append(
                _dense(turns.Get(), points[index], count) if is_shape else None
            )
        if not animation or not result.offsets:
            return

        def weights_at(time: float) -> Array:
            given = dict(
                zip(
                    animation.GetBlendShapeOrder(),
                    animation.ComputeBlendShapeWeights(time) or (),
                    strict=False,
                )
            )
            weights, _, targets = shapes.ComputeSubShapeWeights(
                [given.get(name, 0) for name in query.GetBlendShapeOrder()]
            )
            return np.nan_to_num(
                np.bincount(np.array(targets, int), np.array(weights), len(result.offsets))
            )

        result.weights = weights_at(model.timeline.rest).tolist()
        times = model.timeline.with_frames(list(animation.GetBlendShapeWeightTimeSamples()))
        if len(times) > 1:
            result.channels.append(model.channel("weights", times, list(map(weights_at, times))))

    def _binding(self, prim: Any) -> tuple[Any, Any] | None:
        query = self._cache.GetSkinningQuery(prim) if self.count else None
        skeleton = UsdSkel.BindingAPI(prim).GetInheritedSkeleton() if query else None
        return (query, skeleton) if skeleton and self._cache.GetSkelQuery(skeleton) else None

    def is_bound(self, prim: Any) -> bool:
        return self._binding(prim) is not None

    def deform(self, prim: Any, from_samples: Deformation) -> Deformation:
        """Adds the mesh's blend shapes and joint weights to the motion of its own points."""
        if not (binding := self._binding(prim)):
            return from_samples
        (query, skeleton), result = binding, from_samples
        if query.HasBlendShapes():
            if from_samples.offsets:
                self._model.warn(
                    prim, "the time samples of its points give way to its blend shapes"
                )
            result = Deformation()
            self._add_blend_shapes(prim, query, skeleton, result)
        if query.HasJointInfluences():
            count = len(points_at(prim, self._model.timeline.rest))
            influences = query.ComputeVaryingJointInfluences(count, self._model.timeline.rest)
            if not influences:
                raise ConversionError("its jointIndices or jointWeights do not fit its points")
            result.joints, result.joint_weights = (
                np.array(it).reshape(count, -1) for it in influences
            )
            if query.GetSkinningMethod() == "dualQuaternion":
                self._model.warn(prim, "it is skinned linearly, and not by dual quaternions")
        return result

    def want_skin(self, prim: Any, node: int) -> None:
        """The skin is made at the end of the SkelRoot, since its skeleton may come later."""
        if (binding := self._binding(prim)) and binding[0].HasJointInfluences():
            self._unbound.append((node, *binding))

    def bind_skins(self) -> None:
        model = self._model
        for node, query, skeleton in self._unbound:
            order = list(self._cache.GetSkelQuery(skeleton).GetJointOrder())
            places = {name: i for i, name in enumerate(order)}
            joints = [places.get(name, 0) for name in query.GetJointOrder() or order]
            nodes = self._joint_nodes.get(skeleton.GetPath())
            binds = np.array(skeleton.GetBindTransformsAttr().Get() or (), float).reshape(-1, 4, 4)
            if not nodes or len(binds) != len(order) or not (abs(np.linalg.det(binds)) > 0).all():
                model.warn(query.GetPrim(), "it is not skinned, since its skeleton is not valid")
                continue
            inverses = np.array(query.GetGeomBindTransform(model.timeline.rest)) @ np.linalg.inv(
                binds
            )
            arrays = {
                "joints": np.array(nodes, np.uint32)[joints],
                "inverse_binds": np.nan_to_num(inverses[joints].astype(np.float32)),
            }
            model.nodes[node]["skin"] = len(model.skins)
            model.skins.append({"joint_count": len(joints), **model.importer.store(arrays)})
        self._unbound.clear()
