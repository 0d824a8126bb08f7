"""A pinhole camera that draws a room and the people in it."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from csiray.simulate.room import Room

HEIGHT, WIDTH = 64, 128

Colour = tuple[int, int, int]

# Pictures are drawn larger and shrunk, so that a small step changes edge pixels gradually.
_OVERSAMPLING = 4
_FOCAL_PIXELS = 88.0
_BEHIND_WALL_M = 2.2
_EYE_HEIGHT_M = 2.0
_HORIZON_ROW = 10.0
_SIDE_WALLS, _BACK_WALL, _FLOOR, _GRID = (168, 172, 176), (190, 192, 190), (128, 134, 130), (148, 154, 150)
_FURNITURE, _SKIN, _TROUSERS = (104, 96, 88), (226, 184, 150), (34, 38, 56)


class Camera:
    """Looks along +y through the wall at y = 0, from above head height. Verticals stay vertical."""

    def __init__(self, room: Room) -> None:
        self._eye = np.array([room.size_m[0] / 2, -_BEHIND_WALL_M, _EYE_HEIGHT_M])
        self._empty_room = self._draw_room(room)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points `(n, 3)` as `(n, 2)` columns and rows of the picture."""
        x, depth, z = (points - self._eye).T
        return np.column_stack([x, -z]) * (_FOCAL_PIXELS / depth[:, None]) + (WIDTH / 2, _HORIZON_ROW)

    def png(self, places: np.ndarray, heights_m: Sequence[float], colours: Sequence[Colour]) -> bytes:
        """The room with people standing at `places`, `(people, 2)`, in coats of `colours`."""
        picture = self._empty_room.copy()
        draw = ImageDraw.Draw(picture)
        for person in np.argsort(-places[:, 1], kind="stable"):
            place, height_m = places[person], heights_m[person]
            for side_m in (-0.11, 0.11):
                leg = self._upright(place + np.array([side_m, 0]), 0.2, 0, 0.45 * height_m)
                draw.rectangle(leg, _TROUSERS)
            coat = self._upright(place, 0.56, 0.4 * height_m, 0.86 * height_m)
            draw.rounded_rectangle(coat, (coat[2] - coat[0]) / 4, colours[person])
            draw.ellipse(self._upright(place, 0.22, 0.85 * height_m, height_m), _SKIN)
        encoded = io.BytesIO()
        picture.reduce(_OVERSAMPLING).save(encoded, "PNG")
        return encoded.getvalue()

    def _draw_room(self, room: Room) -> Image.Image:
        picture = Image.new("RGB", (WIDTH * _OVERSAMPLING, HEIGHT * _OVERSAMPLING), _SIDE_WALLS)
        draw = ImageDraw.Draw(picture)
        width, depth, height = room.size_m
        draw.rectangle(self._canvas([(0, depth, height), (width, depth, 0)]), _BACK_WALL)
        near = -_BEHIND_WALL_M / 2
        draw.polygon(self._canvas([(0, near, 0), (0, depth, 0), (width, depth, 0), (width, near, 0)]), _FLOOR)
        for x in range(1, int(width)):
            draw.line(self._canvas([(x, near, 0), (x, depth, 0)]), _GRID, 2)
        for y in range(1, int(depth)):
            draw.line(self._canvas([(0, y, 0), (width, y, 0)]), _GRID, 2)
        # Furniture in the near half would hide the people, and is left out of the picture.
        for piece in room.furniture[room.furniture[:, 1] > depth / 2]:
            draw.rectangle(self._upright(piece[:2], 0.4, 0, piece[2]), _FURNITURE)
        return picture

    def _upright(self, place: np.ndarray, width_m: float, bottom_m: float, top_m: float) -> list[float]:
        """The box of a rectangle that stands at `place` and faces the camera."""
        x, y = place
        return self._canvas([(x - width_m / 2, y, top_m), (x + width_m / 2, y, bottom_m)])

    def _canvas(self, points: Sequence[tuple[float, float, float]]) -> list[float]:
        return (self.project(np.array(points)) * _OVERSAMPLING).ravel().tolist()
