"""Plans as QGroundControl saves them."""

import math

HOME = (47.3977419, 8.545594)


def offset(east, north, origin=HOME):
    """By the published series for the length of a degree, which shares nothing with the code under test."""
    middle = math.radians(origin[0] + north / 111_200 / 2)
    north_degree = 111132.954 - 559.822 * math.cos(2 * middle) + 1.175 * math.cos(4 * middle)
    east_degree = 111412.84 * math.cos(middle) - 93.5 * math.cos(3 * middle) + 0.118 * math.cos(5 * middle)
    return [origin[0] + north / north_degree, origin[1] + east / east_degree]


def item(command, params, frame=3, **more):
    return {"autoContinue": True, "command": command, "frame": frame, "params": params, "type": "SimpleItem", **more}


def waypoint(east, north, altitude, origin=HOME, **more):
    return item(16, [0, 0, 0, None, *offset(east, north, origin), altitude], **more)


def change_speed(speed):
    return item(178, [1, speed, -1, 0, 0, 0, 0], frame=2)


def polygon(corners, inclusion, origin=HOME):
    return {"inclusion": inclusion, "polygon": [offset(*corner, origin) for corner in corners], "version": 1}


def circle(east, north, radius, inclusion, origin=HOME):
    return {"circle": {"center": offset(east, north, origin), "radius": radius}, "inclusion": inclusion, "version": 1}


def plan(items, polygons=(), circles=(), origin=HOME, **mission):
    return {
        "fileType": "Plan",
        "geoFence": {"circles": list(circles), "polygons": list(polygons), "version": 2},
        "groundStation": "QGroundControl",
        "mission": {
            "cruiseSpeed": 15,
            "firmwareType": 12,
            "hoverSpeed": 5,
            "items": items,
            "plannedHomePosition": [*origin, 488],
            "vehicleType": 2,
            "version": 2,
            **mission,
        },
        "rallyPoints": {"points": [], "version": 2},
        "version": 1,
    }
