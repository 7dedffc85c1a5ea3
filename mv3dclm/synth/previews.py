"""Pictures of a whole set: a contact sheet, the poses that it covers, and a grid's strips."""

import cv2
import numpy as np
lazy from matplotlib.figure import Figure

from mv3dclm.files import replacing
from mv3dclm.geometry.arrays import Pixels
from mv3dclm.geometry.pose import Pose
from mv3dclm.geometry.views import VIEWS_DEG, view_angles
from mv3dclm.media.overlay import HIDDEN_COLOUR, VISIBLE_COLOUR
from mv3dclm.media.paths import explained
from mv3dclm.media.pictures import write_picture
from mv3dclm.synth.dataset import RenderedSet, Sample
from mv3dclm.synth.labels import Visibility

_TILE_PX, _COLUMNS, _TILES, _MOST_GRID_TILES = 192, 8, 40, 200
_CELL_DEG = 5
_FRACTION_BITS = 4


def write_previews(rendered: RenderedSet) -> None:
    if grid := rendered.manifest.job.grid:
        indices, columns = list(range(min(len(rendered), grid.views, _MOST_GRID_TILES))), len(grid.yaw_deg)
        maps = (rendered[index].maps for index in indices)
        rows = [np.hstack([np.concatenate(each["strips"]), np.concatenate(each["strip_masks"])]) for each in maps]
        write_picture(rendered.folder / "strips.png", np.vstack([np.pad(row, ((0, 4), (0, 0))) for row in rows]))
    else:
        indices, columns = np.linspace(0, len(rendered) - 1, min(len(rendered), _TILES), dtype=int).tolist(), _COLUMNS
    tiles = [_tile(rendered[index]) for index in indices]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % columns)
    sheet = np.vstack([np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)])
    write_picture(rendered.folder / "contact_sheet.png", sheet)
    _plot_poses(rendered)


def _tile(sample: Sample) -> Pixels:
    size_px = np.array(sample.picture.shape[1::-1])
    tile_px = np.ceil(size_px * _TILE_PX / size_px.max()).astype(int)
    tile = np.asarray(cv2.resize(sample.picture, tile_px.tolist(), interpolation=cv2.INTER_AREA), np.uint8)
    centres = np.rint(((sample.labels.points_px + 0.5) * tile_px / size_px - 0.5) * 2**_FRACTION_BITS).astype(int)
    for centre, visibility in zip(centres.tolist(), sample.labels.visibility, strict=True):
        if visibility != Visibility.OUTSIDE:
            colour = VISIBLE_COLOUR if visibility == Visibility.VISIBLE else HIDDEN_COLOUR
            cv2.circle(tile, centre, 2**_FRACTION_BITS // 2, colour, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
    return tile


def _plot_poses(rendered: RenderedSet) -> None:
    edges = [np.arange(-reach - _CELL_DEG / 2, reach + _CELL_DEG, _CELL_DEG) for reach in (180, 90)]
    counts = np.zeros([len(each) - 1 for each in edges])
    for shard in rendered.shards():
        poses = map(Pose, shard.labels.rotation.astype(float), shard.labels.translation_mm.astype(float), strict=True)
        yaw_deg, pitch_deg, _ = np.array([view_angles(pose) for pose in poses]).T
        counts += np.histogram2d(yaw_deg, pitch_deg, edges)[0]
    figure = Figure(figsize=(8, 5), dpi=110, layout="constrained")
    axes = figure.subplots()
    cells = axes.pcolormesh(edges[0], edges[1], np.ma.masked_equal(counts.T, 0), vmin=0)
    figure.colorbar(cells, label=f"samples in {_CELL_DEG}° × {_CELL_DEG}°")
    axes.plot(*np.transpose(VIEWS_DEG), "+", color="red", label="the model's views")
    reach_deg = max(100, np.abs(edges[0][1:][counts.any(axis=1)]).max() + _CELL_DEG)
    axes.set(xlim=(reach_deg, -reach_deg), ylim=(90, -90), title=f"{len(rendered):,} samples, by where the nose points")
    axes.set(xlabel="yaw from the camera's ray (°)", ylabel="pitch (°)")
    axes.legend(loc="lower right")
    path = rendered.folder / "poses.png"
    with explained(path, "written"), replacing(path) as scratch:
        figure.savefig(scratch)
