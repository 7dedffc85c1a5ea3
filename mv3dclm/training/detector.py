"""Training the face detector on heads pasted into scenery."""

import math
from collections.abc import Generator as Steps
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import nn
from torch.nn import functional

from mv3dclm.fit.networks import DETECTED_WIDTHS_PX, DETECTOR_STRIDE_PX, FACE_WIDTH_MM, standardised_scene
from mv3dclm.fit.sight import halved
from mv3dclm.geometry.arrays import Floats, Ints, Pixels
from mv3dclm.geometry.views import view_angles
from mv3dclm.model.values import Layer
from mv3dclm.training.degrading import degraded
from mv3dclm.training.descent import Batch, descend
from mv3dclm.training.layers import Output, convolutions, stored
from mv3dclm.training.portraits import Portrait, Portraits

_PLAN = ((16, 2), (16, 2), (16, 1), (48, 2), (48, 1), (48, 1))
_SCENE_PX, _SCENES, _MOST_HEADS = 80, 64, 2
_SIZE_PX = (_SCENE_PX, _SCENE_PX)
_HEAD_COUNTS = (0, 1, 1, 1, 1, 2)
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def _paste(rng: Generator, scene: Pixels, portrait: Portrait, is_first: bool) -> tuple[float, ...]:
    """Return the head's x, y, width and roll in the scene."""
    narrowest, widest = DETECTED_WIDTHS_PX
    ratio = rng.uniform(-0.1, 0.1 + math.log(widest / narrowest)) if rng.random() < 0.82 else rng.uniform(1.4, 2.4)
    width_px, centre_px = narrowest * math.exp(ratio), rng.uniform(3, _SCENE_PX - 3, 2)
    if ratio > 1.2:  # Too large to be sought, so that its ears and hair are shown as what is no face.
        centre_px += rng.uniform(-0.5, 0.5, 2) * width_px
    turn_rad = rng.normal(0, 0.25) if rng.random() < 0.75 else rng.uniform(-1.9, 1.9)
    origin_mm, grey = portrait.pose.translation_mm, halved(portrait.grey)
    alpha = (portrait.regions > 0).astype(np.uint8) * np.uint8(255)
    origin_px = (portrait.camera.project(origin_mm[None])[0] - 0.5) / 2
    step = FACE_WIDTH_MM * portrait.camera.focal_px[0] / origin_mm[2] / (2 * width_px)
    if step > rng.uniform(1.6, 2.6):
        grey, alpha, origin_px, step = halved(grey), halved(alpha), (origin_px - 0.5) / 2, step / 2
    cosine, sine = step * math.cos(turn_rad), step * math.sin(turn_rad)
    linear = np.array([[cosine, sine], [-sine, cosine]])
    warp = np.column_stack([linear, origin_px - linear @ centre_px])
    head = cv2.warpAffine(grey, warp, _SIZE_PX, None, _WARP, cv2.BORDER_REPLICATE)
    if is_first and rng.random() < 0.15:
        scene[:] = head
    else:
        border = cv2.BORDER_REPLICATE if is_first else cv2.BORDER_CONSTANT
        share = cv2.warpAffine(alpha, warp, _SIZE_PX, None, _WARP, border) * np.float32(1 / 255)
        scene[:] = cv2.blendLinear(head, scene, share, 1 - share)
    return *centre_px.tolist(), width_px, turn_rad + math.radians(view_angles(portrait.pose).roll_deg)


def _scene(rng: Generator, portraits: Portraits, numbers: Ints) -> tuple[Floats, Floats]:
    scene = portraits.scenery_cut(rng, _SCENE_PX)
    heads = np.tile(np.array([-999, -999, 1, 0], np.float32), (_MOST_HEADS, 1))
    for order in range(_HEAD_COUNTS[rng.integers(len(_HEAD_COUNTS))]):
        heads[order] = _paste(rng, scene, portraits[numbers[rng.integers(len(numbers))]], order == 0)
    if np.linalg.norm(heads[0, :2] - heads[1, :2]) < 0.6 * heads[1, 2]:
        heads[0, :2] = -999
    return standardised_scene(degraded(rng, scene, 5.0)), heads


def _batch(portraits: Portraits, numbers: Ints, rng: Generator) -> Batch:
    scenes, heads = zip(*(_scene(rng, portraits, numbers) for _ in range(_SCENES)), strict=True)
    return np.array(scenes)[:, None], np.array(heads)


def _loss(outputs: torch.Tensor, heads: torch.Tensor) -> torch.Tensor:
    """The four cells around a head's centre must find it. Those near it may."""
    cells = torch.arange(outputs.shape[1], device=outputs.device)
    x, y, width_px, roll_rad = heads[:, :, None, None].unbind(-1)
    across, down = torch.broadcast_tensors(x / DETECTOR_STRIDE_PX - cells, y / DETECTOR_STRIDE_PX - cells[:, None])
    apart = torch.maximum(across.abs(), down.abs())
    is_sought = width_px < 1.5 * DETECTED_WIDTHS_PX[1]
    owns = (apart < 0.75) & is_sought
    is_face, is_near = owns.any(dim=1), ((apart < 1.5) & is_sought).any(dim=1)
    surprise = functional.binary_cross_entropy_with_logits(outputs[..., 0], is_face.float(), reduction="none")
    presence = (surprise * (1 - torch.exp(-surprise)) * (is_face | ~is_near)).sum()  # Focal: easy cells count little.
    wanted = across, down, torch.log(width_px / DETECTED_WIDTHS_PX[0]), torch.cos(roll_rad), torch.sin(roll_rad)
    errors = (outputs[:, None, ..., 1:] - torch.stack(torch.broadcast_tensors(*wanted), dim=-1)).abs()
    placing = (errors @ outputs.new_tensor([0.4, 0.4, 1.0, 0.4, 0.6]) * owns).sum()
    return (presence + placing) / _SCENES


def train_detector(
    portraits: Portraits, scenes: int, seed: int, checkpoint: Path
) -> Steps[float, None, tuple[Layer, ...]]:
    torch.manual_seed(seed)
    output = Output(_PLAN[-1][0], [2, 1, 1, 0.5, 1, 1], [-3, 0, 0, 0.4, 1, 0], is_dense=False)
    network = nn.Sequential(*convolutions(_PLAN), output)
    batch = partial(_batch, portraits, np.flatnonzero(~portraits.held_out))
    yield from descend(network, batch, _loss, max(scenes // _SCENES, 1), seed, checkpoint)
    return stored(network)
