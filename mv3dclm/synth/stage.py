"""The drawing pass: one pass into a framebuffer with depth and stencil."""

import ctypes
import threading
from collections import OrderedDict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
lazy from OpenGL import GL
lazy from OpenGL.GL.shaders import compileProgram, compileShader
lazy from OpenGL.raw.GL.VERSION.GL_1_0 import glReadPixels

from mv3dclm.errors import InputError
from mv3dclm.geometry.arrays import Floats, Ints, Pixels, kernel
from mv3dclm.heads.head import Texture
from mv3dclm.heads.library import read_texture
from mv3dclm.heads.shading import ShadowMap
from mv3dclm.synth import culling, shaders
from mv3dclm.synth.context import open_context
from mv3dclm.synth.scene import SUPERSAMPLING, Drawing, Material, Mesh, Region, Scene

_DEPTH_SPAN_MM = 700.0  # To either side of the head. Tight clip planes keep the depth exact at any distance.
_NEAREST_MM = 30.0
_TEXELS_PER_PIXEL = 5.4  # A head's texture wraps all round it, and the face takes a fraction of that.
_TEXTURE_BUDGET_BYTES = 600_000_000
_WHITE = np.full((1, 1, 4), 255, np.uint8)
_FLOATS_PER_VERTEX = 16


class _Batch(NamedTuple):
    material: Material
    rows: Floats
    triangles: Ints


_of_thread = threading.local()


def stage(device: int | None = None) -> Stage:
    """This thread's stage, because a context belongs to one thread. It keeps its device until another is named."""
    if not hasattr(_of_thread, "stage") or device not in {None, _of_thread.stage.device}:
        _of_thread.stage = Stage(device)
    return _of_thread.stage


class Stage:
    def __init__(self, device: int | None) -> None:
        open_context(device)
        self.device = device
        self._uniform = cache(GL.glGetUniformLocation)
        self.renderer_name: str = GL.glGetString(GL.GL_RENDERER).decode()
        self._size_px = (0, 0)
        self._programs: dict[tuple[bool, bool, bool], int] = {}
        self._file_textures: OrderedDict[tuple[Path, int], tuple[int, int]] = OrderedDict()
        self._scratch_textures = GL.glGenTextures(2)
        self._renderbuffers = GL.glGenRenderbuffers(2)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        GL.glBindVertexArray(GL.glGenVertexArrays(1))
        GL.glBindBuffer(GL.GL_ARRAY_BUFFER, GL.glGenBuffers(1))
        GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, GL.glGenBuffers(1))
        for location in range(4):
            GL.glEnableVertexAttribArray(location)
            offset = ctypes.c_void_p(16 * location)
            GL.glVertexAttribPointer(location, 4, GL.GL_FLOAT, False, 4 * _FLOATS_PER_VERTEX, offset)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glEnable(GL.GL_STENCIL_TEST)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
        GL.glFrontFace(GL.GL_CW)  # Rows are drawn top first, so the picture is upside down to OpenGL.

    def draw(self, scene: Scene, normals: bool = False) -> Drawing:
        width, height = (SUPERSAMPLING * side for side in scene.size_px)
        self._resize(width, height)
        distance_mm = float(scene.pose.translation_mm[2])
        near_mm, far_mm = max(distance_mm - _DEPTH_SPAN_MM, _NEAREST_MM), distance_mm + _DEPTH_SPAN_MM
        clip_from_head = _clip_from_head(scene, near_mm, far_mm)
        batches = _batches(scene, clip_from_head, near_mm)

        rgba = self._paint(scene, batches, clip_from_head, show_normals=False)
        packed = _read(np.empty((height, width), np.uint32), GL.GL_DEPTH_STENCIL, GL.GL_UNSIGNED_INT_24_8)
        depth_mm, regions = _unpack(packed, near_mm, far_mm)
        directions = None
        if normals:
            opaque = [batch for batch in batches if batch.material.opacity == 1]
            coded = self._paint(scene, opaque, clip_from_head, show_normals=True)
            directions = (coded[..., :3] / np.float32(127.5) - 1) @ scene.pose.rotation.T.astype(np.float32)
        small = np.asarray(cv2.resize(rgba, scene.size_px, interpolation=cv2.INTER_AREA), np.uint8)
        return Drawing(small, depth_mm, regions, directions)

    def _paint(self, scene: Scene, batches: list[_Batch], clip_from_head: Floats, show_normals: bool) -> Pixels:
        lighting = scene.lighting
        light = np.array(
            [
                *(lighting.key_direction, lighting.key_colour, lighting.fill_direction, lighting.fill_colour),
                *(lighting.sky_direction, lighting.sky_colour, -scene.pose.translation_mm @ scene.pose.rotation),
            ],
            np.float32,
        )
        GL.glDepthMask(True)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT | GL.GL_STENCIL_BUFFER_BIT)
        for material, rows, triangles in batches:
            program = self._use(material, max(scene.size_px), show_normals)
            GL.glUniformMatrix4fv(self._uniform(program, "clip_from_head"), 1, True, clip_from_head)
            GL.glUniform3fv(self._uniform(program, "light"), len(light), light)
            GL.glBufferData(GL.GL_ARRAY_BUFFER, rows.nbytes, rows, GL.GL_STREAM_DRAW)
            GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, triangles.nbytes, triangles, GL.GL_STREAM_DRAW)
            GL.glDrawElements(GL.GL_TRIANGLES, triangles.size, GL.GL_UNSIGNED_INT, None)
        return _read(np.empty((*self._size_px[::-1], 4), np.uint8), GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)

    def _resize(self, width: int, height: int) -> None:
        if (width, height) == self._size_px:
            return
        if max(width, height) > (limit_px := int(GL.glGetIntegerv(GL.GL_MAX_RENDERBUFFER_SIZE))):
            raise InputError(f"`camera.size_px`: {self.renderer_name} draws at most {limit_px // SUPERSAMPLING} a side")
        layouts = (GL.GL_RGBA8, GL.GL_COLOR_ATTACHMENT0), (GL.GL_DEPTH24_STENCIL8, GL.GL_DEPTH_STENCIL_ATTACHMENT)
        for buffer, (layout, attachment) in zip(self._renderbuffers, layouts, strict=True):
            GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, buffer)
            GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, layout, width, height)
            GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, attachment, GL.GL_RENDERBUFFER, buffer)
        GL.glViewport(0, 0, width, height)
        self._size_px = width, height

    def _use(self, material: Material, picture_px: int, show_normals: bool) -> int:
        variant = material.region == Region.HAIR, material.paint is not None, show_normals
        if variant not in self._programs:
            fragment = shaders.FRAGMENT.format(cut_out=variant[0], painted=variant[1], normals=show_normals)
            stages = compileShader(shaders.VERTEX, GL.GL_VERTEX_SHADER), compileShader(fragment, GL.GL_FRAGMENT_SHADER)
            self._programs[variant] = compileProgram(*stages, validate=False)
        program = self._programs[variant]
        GL.glUseProgram(program)
        GL.glUniform1i(self._uniform(program, "show_normals"), show_normals)
        is_head, opaque = material.region == Region.HEAD, material.opacity == 1
        values = [*material.tint, material.opacity, material.shine, material.gloss, not is_head, 0.15]
        GL.glUniform4fv(self._uniform(program, "material"), 2, np.array(values, np.float32))
        if material.paint is not None:
            GL.glUniform1i(self._uniform(program, "paint"), 1)
            self._bind(1, material.paint, picture_px)
        self._bind(0, _WHITE if material.texture is None else material.texture, picture_px)
        (GL.glEnable if is_head else GL.glDisable)(GL.GL_CULL_FACE)
        (GL.glDisable if opaque else GL.glEnable)(GL.GL_BLEND)
        GL.glDepthMask(opaque)
        GL.glStencilOp(GL.GL_KEEP, GL.GL_KEEP, GL.GL_REPLACE if opaque else GL.GL_KEEP)
        GL.glStencilFunc(GL.GL_ALWAYS, int(material.region), 0xFF)
        return program

    def _bind(self, unit: int, texture: Texture, picture_px: int) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
        if not isinstance(texture, Path):
            _upload(self._scratch_textures[unit], read_texture(texture))
            return
        key = texture, picture_px
        if key not in self._file_textures:
            pixels = shrunk_texture(texture, picture_px)
            while sum(size for _, size in self._file_textures.values()) > _TEXTURE_BUDGET_BYTES:
                GL.glDeleteTextures([self._file_textures.popitem(last=False)[1][0]])
            self._file_textures[key] = GL.glGenTextures(1), pixels.nbytes
            _upload(self._file_textures[key][0], pixels)
        self._file_textures.move_to_end(key)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._file_textures[key][0])


def shrunk_texture(texture: Texture, picture_px: int) -> Pixels:
    """RGBA at a size that suits the picture, because mipmaps are slow in software."""
    pixels = read_texture(texture)
    scale = min(_TEXELS_PER_PIXEL * picture_px / max(pixels.shape), 1)
    size_px = [max(1, round(scale * side)) for side in pixels.shape[1::-1]]
    return np.asarray(cv2.resize(pixels, size_px, interpolation=cv2.INTER_AREA))


def _upload(name: int, rgba: Pixels) -> None:
    GL.glBindTexture(GL.GL_TEXTURE_2D, name)
    height, width = rgba.shape[:2]
    GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, width, height, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, rgba)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)


def _read(target: np.ndarray, layout: int, number_type: int) -> np.ndarray:
    # The wrapped glReadPixels rejects the packed depth and stencil type.
    glReadPixels(0, 0, *target.shape[1::-1], layout, number_type, ctypes.c_void_p(target.ctypes.data))
    return target


@kernel
def _unpack(packed: Ints, near_mm: float, far_mm: float) -> tuple[Floats, Pixels]:
    """Depth and stencil, from 24 and 8 bits."""
    depth_mm, regions = np.empty(packed.shape, np.float32), np.empty(packed.shape, np.uint8)
    step, near = np.float32((far_mm - near_mm) / far_mm / (2**24 - 1)), np.float32(near_mm)
    for y in range(packed.shape[0]):
        for x in range(packed.shape[1]):
            regions[y, x] = packed[y, x] & 0xFF
            drawn_mm = near / (np.float32(1) - np.float32(np.int32(packed[y, x] >> 8)) * step)
            depth_mm[y, x] = drawn_mm if packed[y, x] & 0xFF else np.float32(np.inf)
    return depth_mm, regions


def _batches(scene: Scene, clip_from_head: Floats, near_mm: float) -> list[_Batch]:
    """What may show of each mesh, with its shadows."""
    width, height = (SUPERSAMPLING * side for side in scene.size_px)
    shadows = ShadowMap(scene.lighting.key_direction, scene.lighting.key_softness_mm)
    nearness, placed = np.zeros((height, width), np.float32), []
    for mesh in scene.meshes:
        vertices_mm = np.ascontiguousarray(mesh.vertices_mm, np.float32)
        triangles, material = np.ascontiguousarray(mesh.triangles, np.int32), mesh.material
        screen = culling.on_screen(vertices_mm, clip_from_head, width, height, near_mm)
        placed.append((mesh, vertices_mm, screen, triangles))
        if material.opacity == 1 and material.region != Region.HAIR and not material.inner:  # Hair is mostly holes.
            shadows.add(vertices_mm, triangles)
            if material.region == Region.HEAD:
                culling.draw_nearness(nearness, screen, triangles)
    batches = []
    for mesh, vertices_mm, screen, triangles in placed:
        used, kept = culling.unhidden(nearness, screen, triangles, mesh.material.region != Region.HEAD)
        if len(used):
            batches.append(_Batch(mesh.material, _vertex_rows(mesh, vertices_mm, used, shadows), kept))
    return batches


def _vertex_rows(mesh: Mesh, vertices_mm: Floats, used: Ints, shadows: ShadowMap) -> Floats:
    def of_used(attribute: Floats | float) -> Floats | float:
        return attribute.take(used, axis=0) if isinstance(attribute, np.ndarray) else attribute

    vertices_mm, normals = vertices_mm.take(used, axis=0), mesh.normals.take(used, axis=0)
    rows = np.empty((len(used), _FLOATS_PER_VERTEX), np.float32)
    rows[:, 0:3], rows[:, 3] = vertices_mm, shadows.lit(vertices_mm, normals)
    rows[:, 4:7], rows[:, 7] = normals, of_used(mesh.openness)
    rows[:, 8:10], rows[:, 10:12], rows[:, 12:15] = of_used(mesh.uv), of_used(mesh.paint_uv), of_used(mesh.colours)
    return rows


def _clip_from_head(scene: Scene, near_mm: float, far_mm: float) -> Floats:
    (width, height), (focal_x, focal_y) = scene.size_px, scene.camera.focal_px
    centre_x, centre_y = scene.camera.centre_px
    span_mm = far_mm - near_mm
    clip_from_camera = [
        [2 * focal_x / width, 0, (2 * centre_x + 1) / width - 1, 0],  # OpenGL's pixel centres lie at halves.
        [0, 2 * focal_y / height, (2 * centre_y + 1) / height - 1, 0],
        [0, 0, (far_mm + near_mm) / span_mm, -2 * far_mm * near_mm / span_mm],
        [0, 0, 1, 0],
    ]
    camera_from_head = np.eye(4)
    camera_from_head[:3, :3], camera_from_head[:3, 3] = scene.pose.rotation, scene.pose.translation_mm
    return (np.array(clip_from_camera) @ camera_from_head).astype(np.float32)
