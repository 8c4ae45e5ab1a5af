"""An exact depth camera. Each solid is solved only on the rows, and the stretch of each row, that it covers.

In the camera's forward-left-up axes the ray of a pixel is (1, y, z), so the distance along it is the depth.
"""

from __future__ import annotations

import math

import numpy as np

from dronerl_core.common.jit import jit
from dronerl_sim.world.geometry import Solids, around, ground_height
from dronerl_sim.world.interface import NO_HIT

GROUND, BOX = -1, -2  # labels; any other is a capsule's row
SECTORS = 512  # of the horizon, into which loose rays are sorted


@jit
def render_labelled(
    world: Solids,
    position: np.ndarray,
    rotation: np.ndarray,
    intrinsics: np.ndarray,
    far: float,
    spread: float,
    depth: np.ndarray,
    labels: np.ndarray | None,
) -> Solids:
    """As `render`, and labels each pixel that meets a solid. Returns the capsules' world, as labelled."""
    _draw_ground(world, position, rotation, *_tangents(intrinsics, depth), depth)
    return draw_solids(world, position, rotation, intrinsics, far, spread, depth, labels)


@jit
def _tangents(intrinsics: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, columns = depth.shape
    ys = (intrinsics[2] - np.arange(columns)) / np.float64(intrinsics[0])
    return ys, (intrinsics[3] - np.arange(rows)) / np.float64(intrinsics[1])


@jit
def draw_solids(
    world: Solids,
    position: np.ndarray,
    rotation: np.ndarray,
    intrinsics: np.ndarray,
    far: float,
    spread: float,
    depth: np.ndarray,
    labels: np.ndarray | None,
) -> Solids:
    """As `render_labelled`, but without the ground, and over what `depth` already holds."""
    ys, zs = _tangents(intrinsics, depth)
    corner = math.sqrt(1 + max(ys[0], -ys[-1]) ** 2 + max(zs[0], -zs[-1]) ** 2)
    nearby = around(world, position[0], position[1], far * corner)
    for label, capsule in enumerate(nearby.capsules):
        a = _seen_from(position, rotation, capsule[0], capsule[1], capsule[2])
        b = _seen_from(position, rotation, capsule[3], capsule[4], capsule[5])
        _draw_rod(a, b, capsule[6], spread, far, ys, zs, depth, labels, label)
        if a != b:
            _draw_rod(a, a, capsule[6], spread, far, ys, zs, depth, labels, label)
            _draw_rod(b, b, capsule[6], spread, far, ys, zs, depth, labels, label)
    without_boxes = depth.copy() if labels is not None and len(world.boxes) else depth
    for box in world.boxes:
        _draw_box(box, position, rotation, far, ys, zs, depth)
    if labels is not None:  # noqa: SIM102 (Numba drops the branch only if this test stands alone)
        if len(world.boxes):
            labels[:] = np.where(depth < without_boxes, BOX, labels)
    return nearby


@jit
def render(
    world: Solids,
    position: np.ndarray,
    rotation: np.ndarray,
    intrinsics: np.ndarray,
    far: float,
    spread: float,
    depth: np.ndarray,
) -> None:
    """Fills `depth`, with NO_HIT where nothing is met; what lies past `far` may be left out.

    `intrinsics` is fx, fy, cx, cy. `spread` fattens capsules by that angle: with half a pixel, a coarse image
    keeps stems as the least over a finer one would.
    """
    render_labelled(world, position, rotation, intrinsics, far, spread, depth, None)


@jit
def cast_rays(world: Solids, origin: np.ndarray, directions: np.ndarray, far: float) -> np.ndarray:
    """The range along each unit direction, for rays that form no image."""
    ranges = np.empty(len(directions))
    height = origin[2] - ground_height(world, origin[0], origin[1])
    for ray in range(len(directions)):
        sinking = world.slope[0] * directions[ray, 0] + world.slope[1] * directions[ray, 1] - directions[ray, 2]
        ranges[ray] = height / sinking if sinking * far >= abs(height) else NO_HIT
    shorten_rays(world, origin, directions, far, ranges)
    return ranges


@jit
def shorten_rays(world: Solids, origin: np.ndarray, directions: np.ndarray, far: float, ranges: np.ndarray) -> None:
    """To the solids within `far`, without the ground. Each solid is tried only by the rays on its own bearings."""
    rays, firsts = _by_sector(directions)
    ox, oy, oz = origin
    for capsule in around(world, ox, oy, far).capsules:
        a, b = (capsule[0] - ox, capsule[1] - oy, capsule[2] - oz), (capsule[3] - ox, capsule[4] - oy, capsule[5] - oz)
        bound = math.hypot(b[0] - a[0], b[1] - a[1]) / 2 + capsule[6]
        for sector in _sectors((a[0] + b[0]) / 2, (a[1] + b[1]) / 2, bound, far):
            for ray in rays[firsts[sector % SECTORS] : firsts[sector % SECTORS + 1]]:
                dx, dy, dz = directions[ray, 0], directions[ray, 1], directions[ray, 2]
                for first, second in ((a, b), (a, a), (b, b)):
                    hit = _range_to_rod(first, second, capsule[6], dx, dy, dz)
                    ranges[ray] = min(ranges[ray], hit if hit <= far else NO_HIT)
    for box in world.boxes:
        cos, sin, x, y = math.cos(box[6]), math.sin(box[6]), box[0] - ox, box[1] - oy
        for sector in _sectors(x, y, math.hypot(box[3], box[4]), far):
            for ray in rays[firsts[sector % SECTORS] : firsts[sector % SECTORS + 1]]:
                dx, dy, dz = directions[ray, 0], directions[ray, 1], directions[ray, 2]
                enter_u, leave_u = _slab(cos * x + sin * y, box[3], cos * dx + sin * dy)
                enter_v, leave_v = _slab(cos * y - sin * x, box[4], cos * dy - sin * dx)
                enter_w, leave_w = _slab(box[2] - oz, box[5], dz)
                if 0 < max(enter_u, enter_v, enter_w) <= min(leave_u, leave_v, leave_w, far):
                    ranges[ray] = min(ranges[ray], max(enter_u, enter_v, enter_w))


@jit
def _sector(x: float, y: float) -> int:
    """Grows with the bearing, though not evenly: an arc tangent for each ray would cost more than the ray."""
    share = y / max(abs(x) + abs(y), 1e-12)
    return int((2 - share if x < 0 else share + 4 * (y < 0)) * (SECTORS / 4)) % SECTORS


@jit
def _by_sector(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rays in order of their sector, and where each sector's begin."""
    sectors, firsts = np.empty(len(directions), np.int32), np.zeros(SECTORS + 1, np.int64)
    for ray in range(len(directions)):
        sectors[ray] = _sector(directions[ray, 0], directions[ray, 1])
        firsts[sectors[ray] + 1] += 1
    firsts = np.cumsum(firsts)
    rays, free = np.empty(len(directions), np.int32), firsts.copy()
    for ray in range(len(directions)):
        rays[free[sectors[ray]]] = ray
        free[sectors[ray]] += 1
    return rays, firsts


@jit
def _sectors(x: float, y: float, bound: float, far: float) -> range:
    """Those that an upright cylinder covers. They may run past the last, and are then to be wrapped."""
    away = math.hypot(x, y)
    if away <= 1.01 * bound or away - bound > far:
        return range(SECTORS * (away - bound <= far))
    sin = bound / away
    cos = math.sqrt(1 - sin * sin)
    first, last = _sector(cos * x + sin * y, cos * y - sin * x), _sector(cos * x - sin * y, cos * y + sin * x)
    return range(first, first + (last - first) % SECTORS + 1)


@jit
def _range_to_rod(a: tuple, b: tuple, radius: float, dx: float, dy: float, dz: float) -> float:
    """From the origin to an open cylinder from a to b or, when they coincide, a sphere."""
    span = math.sqrt((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2 + (b[2] - a[2]) ** 2)
    per_span = 1 / max(span, 1e-12)
    ux, uy, uz = (b[0] - a[0]) * per_span, (b[1] - a[1]) * per_span, (b[2] - a[2]) * per_span
    a_along, along = a[0] * ux + a[1] * uy + a[2] * uz, dx * ux + dy * uy + dz * uz
    cx, cy, cz = a[0] - a_along * ux, a[1] - a_along * uy, a[2] - a_along * uz
    towards, squared = cx * dx + cy * dy + cz * dz, 1 - along * along
    discriminant = towards * towards - squared * (cx * cx + cy * cy + cz * cz - radius * radius)
    if discriminant < 0:
        return NO_HIT
    hit = (towards - math.sqrt(discriminant)) / max(squared, 1e-12)
    return hit if hit > 0 and 0 <= hit * along - a_along <= span else NO_HIT


@jit
def _seen_from(position: np.ndarray, rotation: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    x, y, z = x - position[0], y - position[1], z - position[2]
    return (
        rotation[0, 0] * x + rotation[1, 0] * y + rotation[2, 0] * z,
        rotation[0, 1] * x + rotation[1, 1] * y + rotation[2, 1] * z,
        rotation[0, 2] * x + rotation[1, 2] * y + rotation[2, 2] * z,
    )


@jit
def _between(tangents: np.ndarray, low: float, high: float) -> tuple[int, int]:
    """The range of pixels whose tangent, which falls evenly along the array, is from low to high."""
    per_tangent = (len(tangents) - 1) / (tangents[0] - tangents[-1])
    first = min(max((tangents[0] - high) * per_tangent, 0.0), len(tangents))
    last = min(max((tangents[0] - low) * per_tangent + 1, 0.0), len(tangents))
    return math.ceil(first), int(last)


@jit
def _draw_ground(
    world: Solids, position: np.ndarray, rotation: np.ndarray, ys: np.ndarray, zs: np.ndarray, depth: np.ndarray
) -> None:
    height = np.float32(position[2] - ground_height(world, position[0], position[1]))
    sinking = world.slope[0] * rotation[0] + world.slope[1] * rotation[1] - rotation[2]
    across = (sinking[1] * ys).astype(np.float32)
    for row in range(len(zs)):
        base = np.float32(sinking[0] + sinking[2] * zs[row])
        for column in range(len(ys)):
            rate = base + across[column]
            depth[row, column] = height / rate if rate * np.float32(NO_HIT) > abs(height) else np.float32(NO_HIT)


@jit
def _visible_part(a: tuple, b: tuple, radius: float, far: float, ys: np.ndarray, zs: np.ndarray) -> tuple[float, float]:
    """From which share of the way from a to b, to which, the rod can be in view."""
    start, end = 0.0, 1.0
    for nx, ny, nz, offset in (
        (1.0, 0.0, 0.0, 0.0),
        (-1.0, 0.0, 0.0, far),
        (ys[0], -1.0, 0.0, 0.0),
        (-ys[-1], 1.0, 0.0, 0.0),
        (zs[0], 0.0, -1.0, 0.0),
        (-zs[-1], 0.0, 1.0, 0.0),
    ):
        slack = offset + radius * math.sqrt(nx * nx + ny * ny + nz * nz)
        at_a, at_b = nx * a[0] + ny * a[1] + nz * a[2] + slack, nx * b[0] + ny * b[1] + nz * b[2] + slack
        if at_a < 0 and at_b < 0:
            return 1.0, 0.0
        if at_a < 0:
            start = max(start, at_a / (at_a - at_b))
        elif at_b < 0:
            end = min(end, at_a / (at_a - at_b))
    return start, end


@jit
def _draw_rod(
    a: tuple,
    b: tuple,
    radius: float,
    spread: float,
    far: float,
    ys: np.ndarray,
    zs: np.ndarray,
    depth: np.ndarray,
    labels: np.ndarray | None,
    label: int,
) -> None:
    """An open cylinder from a to b or, when they coincide, a sphere: the same quadratic with no axis."""
    start, end = _visible_part(a, b, radius + spread * far, far, ys, zs)
    if start > end:
        return
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    near_x, far_x = a[0] + start * dx, a[0] + end * dx
    radius += spread * max((near_x + far_x) / 2, 0.0)
    top, bottom = 0, len(zs)
    if min(near_x, far_x) > radius + 0.01:
        low, high = 1e9, -1e9
        for x, z in ((near_x, a[2] + start * dz), (far_x, a[2] + end * dz)):
            for x_side in (x - radius, x + radius):
                low, high = min(low, (z - radius) / x_side), max(high, (z + radius) / x_side)
        top, bottom = _between(zs, low, high)

    span = math.sqrt(dx * dx + dy * dy + dz * dz)
    dx, dy, dz = dx / max(span, 1e-12), dy / max(span, 1e-12), dz / max(span, 1e-12)
    a_along = a[0] * dx + a[1] * dy + a[2] * dz
    cx, cy, cz = a[0] - a_along * dx, a[1] - a_along * dy, a[2] - a_along * dz  # the axis's point nearest the camera
    outside = cx * cx + cy * cy + cz * cz - radius * radius
    # Along a row the discriminant is a quadratic in y. If it opens downward, rays hit only between its roots.
    curve = cy * cy - outside * (1 - dy * dy)
    per_curve, per_tangent = 1 / min(curve, -1e-12), (len(ys) - 1) / (ys[0] - ys[-1])
    for row in range(top, bottom):
        z = zs[row]
        along_0, towards_0 = dx + dz * z, cx + cz * z
        left, right = 0, len(ys)
        if curve < -1e-9:
            half = towards_0 * cy + outside * along_0 * dy
            gap = half * half - curve * (towards_0 * towards_0 - outside * (1 + z * z - along_0 * along_0))
            if gap < 0:
                continue
            middle, width = (ys[0] + half * per_curve) * per_tangent, -math.sqrt(gap) * per_curve * per_tangent
            left, right = math.ceil(min(max(middle - width, 0.0), right)), int(min(max(middle + width + 1, 0.0), right))
        for column in range(left, right):
            y = ys[column]
            along, towards = along_0 + dy * y, towards_0 + cy * y
            squared = 1 + y * y + z * z - along * along
            discriminant = towards * towards - squared * outside
            hit = (towards - math.sqrt(max(discriminant, 0.0))) / max(squared, 1e-12)
            on_axis = hit * along - a_along
            if (discriminant >= 0) & (hit > 0) & (on_axis >= 0) & (on_axis <= span) & (hit < depth[row, column]):
                depth[row, column] = hit
                if labels is not None:
                    labels[row, column] = label


@jit
def _draw_box(
    box: np.ndarray,
    position: np.ndarray,
    rotation: np.ndarray,
    far: float,
    ys: np.ndarray,
    zs: np.ndarray,
    depth: np.ndarray,
) -> None:
    x, y, z = _seen_from(position, rotation, box[0], box[1], box[2])
    bound = math.sqrt(box[3] ** 2 + box[4] ** 2 + box[5] ** 2)
    if _visible_part((x, y, z), (x, y, z), bound, far, ys, zs)[0] > 0:
        return
    (top, bottom), (left, right) = (0, len(zs)), (0, len(ys))
    if x > bound + 0.01:
        nearest, farthest = x - bound, x + bound
        top, bottom = _between(
            zs, min((z - bound) / nearest, (z - bound) / farthest), max((z + bound) / nearest, (z + bound) / farthest)
        )
        left, right = _between(
            ys, min((y - bound) / nearest, (y - bound) / farthest), max((y + bound) / nearest, (y + bound) / farthest)
        )

    cos, sin = math.cos(box[6]), math.sin(box[6])
    u_axis, v_axis, w_axis = (
        cos * rotation[0] + sin * rotation[1],
        cos * rotation[1] - sin * rotation[0],
        rotation[2].copy(),
    )
    u, v, w = (
        u_axis[0] * x + u_axis[1] * y + u_axis[2] * z,
        v_axis[0] * x + v_axis[1] * y + v_axis[2] * z,
        w_axis[0] * x + w_axis[1] * y + w_axis[2] * z,
    )
    half_u, half_v, half_w, du, dv, dw = box[3], box[4], box[5], u_axis[1], v_axis[1], w_axis[1]
    across = ys[left:right]
    for row in range(top, bottom):
        u_0, v_0, w_0 = (
            u_axis[0] + u_axis[2] * zs[row],
            v_axis[0] + v_axis[2] * zs[row],
            w_axis[0] + w_axis[2] * zs[row],
        )
        pixels = depth[row, left:right]
        for column in range(len(pixels)):
            enter_u, leave_u = _slab(u, half_u, u_0 + du * across[column])
            enter_v, leave_v = _slab(v, half_v, v_0 + dv * across[column])
            enter_w, leave_w = _slab(w, half_w, w_0 + dw * across[column])
            enter = max(enter_u, enter_v, enter_w)
            hit = (enter > 0) & (enter <= min(leave_u, leave_v, leave_w))
            pixels[column] = min(pixels[column], np.float32(enter if hit else NO_HIT))


@jit
def _slab(centre: float, half: float, rate: float) -> tuple[float, float]:
    """The depths at which a ray enters and leaves the space between two parallel faces."""
    per_rate = 1 / (rate if abs(rate) > 1e-12 else 1e-12)
    return centre * per_rate - half * abs(per_rate), centre * per_rate + half * abs(per_rate)
