// What is drawn over the picture for lights and the selection, and what dragging each part does.
//
// A shape is {id, kind, path}, where `path` is SVG's. A handle also has a `label`, the point `at` from which
// keys drag it, perhaps the direction `along` which they do, and `grab(start)`. That is called with the
// point at which a drag starts, and gives a function of the pointer's later points.

import { isZUp } from "../core/document.js";
import { select } from "../core/entries.js";
import { oneAtATime } from "../core/inspect.js";
import { isAimed, placedLight, placedObject, shownLights, sizeOf, upAxis } from "../core/placement.js";
import { emit, state } from "../core/state.js";
import { AXES, DEGREE, across, along, clamp, cross, dot, length, minus, scaled, unit } from "../core/vector.js";
import { circlePath } from "./icons.js";

const ARM = 76; // This and the next three are in CSS pixels.
const SHORTEST_ARM = 16; // An axis that points at the camera has no handle.
const SUN_DISTANCE = 120;
const PIXELS_TO_DOUBLE = 100;
const SEGMENTS = 48;
const NAMES = ["X", "Y", "Z"];
const KINDS = ["x", "y", "z"];

const dotPath = ([x, y], radius) => circlePath(x, y, radius);
const squarePath = ([x, y], half) => `M${x - half} ${y - half}h${2 * half}v${2 * half}h${-2 * half}z`;

/** Null among the points lifts the pen. */
const linePath = (points) => points.map((at, i) => (at ? `${points[i - 1] ? "L" : "M"}${at.join(" ")}` : "")).join("");

const project = (view, points) => linePath(points.map((point) => point && view.project(point)));

function ellipse(centre, first, second) {
  const angles = Array.from({ length: SEGMENTS + 1 }, (_, i) => (2 * Math.PI * i) / SEGMENTS);
  return angles.map((angle) => along(along(centre, first, Math.cos(angle)), second, Math.sin(angle)));
}

/** A handle at `point` that slides along a unit `axis`, and reports how far it has gone. */
function sliding(view, point, axis, slide) {
  const [at, ahead] = [point, along(point, axis, view.pixelAt(point))].map((each) => view.project(each));
  if (!at || !ahead || ARM * length(minus(ahead, at)) < SHORTEST_ARM) return null;
  const way = unit(minus(ahead, at));
  const grab = (start) => (pointer) => {
    const distance = view.onAxis(along(at, way, dot(minus(pointer, start), way)), point, axis);
    if (distance !== null) slide(distance);
  };
  return { at, along: way, grab };
}

const draggedInPlane =
  (view, { position, moveTo }, normal) =>
  (start) => {
    const from = view.onPlane(start, position, normal);
    return (pointer) => {
      const to = view.onPlane(pointer, position, normal);
      if (from && to) moveTo(along(position, minus(to, from), 1));
    };
  };

function arms(view, position, axes, verb, tipPath, slide) {
  const reach = ARM * view.pixelAt(position);
  return axes.map((axis, i) => {
    const handle = sliding(view, along(position, axis, reach), axis, (distance) => slide(i, distance, reach));
    const path = handle && linePath([view.project(along(position, axis, reach / 4)), handle.at]) + tipPath(handle);
    return (
      handle && { ...handle, id: `${verb} ${i}`, kind: `solid ${KINDS[i]}`, label: `${verb} along ${NAMES[i]}`, path }
    );
  });
}

function moveHandles(view, placed) {
  const { position, moveTo } = placed;
  const arrowhead = ({ at, along: [x, y] }) =>
    `${linePath([along(at, [x, y], 9), along(at, [-y, x], 4), along(at, [y, -x], 4)])}z`;
  const handles = arms(view, position, AXES, "Move", arrowhead, (i, distance) =>
    moveTo(along(position, AXES[i], distance)),
  );
  const sight = view.ray(view.project(position)).direction;
  if (Math.abs(dot(sight, upAxis())) < 0.25) return handles; // The ground is seen too nearly edge on.
  const reach = ARM * view.pixelAt(position);
  const onGround = ([a, b]) => along(along(position, AXES[0], a * reach), AXES[isZUp() ? 1 : 2], b * reach);
  const path = `${project(
    view,
    [
      [0.35, 0.35],
      [0.65, 0.35],
      [0.65, 0.65],
      [0.35, 0.65],
    ].map(onGround),
  )}z`;
  const [at, grab] = [view.project(onGround([0.5, 0.5])), draggedInPlane(view, placed, upAxis())];
  return [{ id: "ground", kind: "wash plain", label: "Move over the ground", path, at, grab }, ...handles];
}

/** A ring turns as far as the pointer goes along its tangent, which also works when it is seen edge on. */
function ringHandles(view, { position, turn }) {
  const reach = ARM * view.pixelAt(position);
  const sight = view.ray(view.project(position)).direction;
  return AXES.map((axis, i) => {
    const ring = ellipse(position, ...across(axis).map((side) => scaled(side, reach)));
    const front = ring.map((point) =>
      dot(minus(point, position), sight) < reach / 5 && view.project(point) ? point : null,
    );
    const tangentAt = (point) =>
      minus(view.project(along(point, cross(axis, minus(point, position)), 1e-3)), view.project(point));
    // Where a ring that is seen edge on turns back, its tangent has no direction on the page.
    const usable = front.filter((point) => point && length(tangentAt(point)) > 1e-3 * SHORTEST_ARM);
    if (!usable.length) return null;
    const grab = (start) => {
      const apart = (point) => length(minus(view.project(point), start));
      const tangent = unit(tangentAt(usable.reduce((a, b) => (apart(a) <= apart(b) ? a : b))));
      return (pointer) => turn(axis, dot(minus(pointer, start), tangent) / ARM);
    };
    const keys = { at: view.project(usable[0]), along: unit(tangentAt(usable[0])) };
    return {
      ...keys,
      id: `ring ${i}`,
      kind: KINDS[i],
      label: `Rotate about ${NAMES[i]}`,
      path: project(view, front),
      grab,
    };
  });
}

function objectHandles(view, placed) {
  const at = view.project(placed.position);
  if (!at) return [];
  if (state.handles === "rotate") return ringHandles(view, placed);
  if (state.handles === "move") {
    const free = {
      id: "free",
      kind: "wash plain",
      label: "Move freely",
      path: dotPath(at, 8),
      at,
      grab: draggedInPlane(view, placed),
    };
    return [...moveHandles(view, placed), free];
  }
  const stretch = (i, distance, reach) => placed.stretch([1, 1, 1].with(i, Math.max(1 + distance / reach, 0.01)));
  const grab = (start) => (pointer) =>
    placed.stretch(Array(3).fill(2 ** (dot(minus(pointer, start), [1, -1]) / PIXELS_TO_DOUBLE)));
  return [
    ...arms(view, placed.position, placed.axes, "Scale", (handle) => squarePath(handle.at, 4), stretch),
    { id: "even", kind: "wash plain", label: "Scale evenly", path: squarePath(at, 8), at, along: [1, 0], grab },
  ];
}

/** The light follows the surface under the pointer, or else stays at its distance from the camera. */
function aimHandle(view, placed, pickAt) {
  const at = view.project(placed.target);
  const grab = () => {
    let latest;
    const aim = oneAtATime(async () => {
      const pointer = latest;
      const { position } = await pickAt(pointer).catch(() => ({}));
      const point = position ?? view.onPlane(pointer, placed.target);
      if (point) placed.aimAt(point);
      emit("dragged");
    });
    return (pointer) => {
      latest = pointer;
      aim();
    };
  };
  return at && { id: "aim", kind: "wash lit", label: "Aim", path: dotPath(at, 7), at, grab };
}

function areaEdge({ light, position, sides }) {
  const [right, up] = sides.map((side, i) => scaled(side, sizeOf(light)[i] / 2));
  if (light.shape === "disc") return ellipse(position, right, up);
  return [
    [-1, -1],
    [1, -1],
    [1, 1],
    [-1, 1],
    [-1, -1],
  ].map(([x, y]) => along(along(position, right, x), up, y));
}

function sizeHandles(view, { light, position, sides, set }) {
  const size = sizeOf(light);
  return sides.flatMap((side, i) =>
    [1, -1].map((sign) => {
      const resize = (distance) =>
        set({
          size: size.with(i, Number(Math.max(size[i] + (2 * distance) / length(side), size[i] / 100).toPrecision(4))),
        });
      const handle = sliding(view, along(position, side, (sign * size[i]) / 2), scaled(unit(side), sign), resize);
      const label = `${i ? "Height" : "Width"} of the light${sign < 0 ? ", other side" : ""}`;
      return handle && { ...handle, id: `size ${i} ${sign}`, kind: "solid lit", label, path: squarePath(handle.at, 4) };
    }),
  );
}

function coneShapes(view, { light, position, direction, target, set }) {
  const reach = length(minus(target, position));
  const radius = reach * Math.tan(Math.min(light.outer_cone_angle ?? 45, 85) * DEGREE);
  const sideways = cross(direction, view.forward);
  const first = length(sideways) > 1e-3 ? unit(sideways) : across(direction)[0];
  const rim = ellipse(target, scaled(first, radius), scaled(cross(direction, first), radius));
  const handle = sliding(view, rim[0], first, (distance) => {
    const angle = Number(clamp(Math.atan2(radius + distance, reach) / DEGREE, 1, 89).toFixed(1));
    set({
      outer_cone_angle: angle,
      ...(light.inner_cone_angle > 0 && { inner_cone_angle: Math.min(light.inner_cone_angle, angle) }),
    });
  });
  return [
    { id: "cone", kind: "guide lit", path: project(view, [...rim, position, rim[SEGMENTS / 2]]) },
    handle && {
      ...handle,
      id: "cone angle",
      kind: "solid lit",
      label: "Cone of the light",
      path: squarePath(handle.at, 4),
    },
  ];
}

/** A sun is dragged over a ball around its target, on the half where it started. */
const draggedAround =
  (view, { position, direction, shineAlong }, at) =>
  (start) =>
  (pointer) => {
    const radius = SUN_DISTANCE * view.pixelAt(position);
    const point = view.onPlane(along(at, minus(pointer, start), 1), position);
    const offset = scaled(minus(point, position), 1 / radius);
    const depth = Math.sqrt(Math.max(0, 1 - dot(offset, offset))) * (dot(direction, view.forward) < 0 ? 1 : -1);
    shineAlong(scaled(along(offset, view.forward, depth), -1));
  };

function lightShapes(view, key, pickAt) {
  const placed = placedLight(key);
  if (!placed) return [];
  const { light, position, direction } = placed;
  const isSun = light.type === "sun";
  const isSelected = key === state.selection?.light;
  const source = isSun ? along(position, direction, -SUN_DISTANCE * view.pixelAt(position)) : position;
  const at = view.project(source);
  if (!at) return [isSelected && !isSun && isAimed(light) && aimHandle(view, placed, pickAt)];
  const tone = isSelected ? "lit" : light.visible === false ? "off" : "plain";
  const end = !isSelected ? along(source, direction, 36 * view.pixelAt(source)) : isSun ? position : placed.target;
  const lines = [...(isAimed(light) ? [source, end, null] : []), ...(light.type === "area" ? areaEdge(placed) : [])];
  const spokes = Array.from({ length: 8 }, (_, i) => [Math.cos((i * Math.PI) / 4), Math.sin((i * Math.PI) / 4)]);
  const emblem = {
    id: `light ${key}`,
    kind: `solid ${tone}`,
    label: `Light: ${key}`,
    path: dotPath(at, 4) + spokes.map((spoke) => linePath([along(at, spoke, 8), along(at, spoke, 10.5)])).join(""),
    at,
    choose() {
      if (!isSelected) select({ light: key });
      emit("reveal", "lights");
    },
    grab: isSun ? draggedAround(view, placed, at) : draggedInPlane(view, placed),
  };
  const guide = { id: `lines ${key}`, kind: `guide ${tone}`, path: project(view, lines) };
  if (!isSelected) return [guide, emblem];
  const turns = state.handles === "rotate" && isAimed(light);
  const resizes = state.handles === "scale" && light.type === "area";
  return [
    guide,
    ...(turns ? ringHandles(view, placed) : isSun || resizes ? [] : moveHandles(view, placed)),
    ...(light.type === "area" && !turns ? sizeHandles(view, placed) : []),
    ...(light.type === "spot" ? coneShapes(view, placed) : []),
    emblem,
    !isSun && isAimed(light) && aimHandle(view, placed, pickAt),
  ];
}

/** `view` is a Projection, and `pickAt(point)` says what the picture shows there. */
export function shapesOver(view, pickAt) {
  const { object = null } = state.selection ?? {};
  const placed = object !== null && placedObject(object);
  const shapes = [
    ...shownLights().flatMap((key) => lightShapes(view, key, pickAt)),
    ...(placed ? objectHandles(view, placed) : []),
  ];
  return shapes.filter(Boolean);
}
