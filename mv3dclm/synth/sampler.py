"""From a job, a library and an index to one picture with its labels."""

import cv2
import numpy as np
from numpy.random import Generator

from mv3dclm.geometry.arrays import Floats, Pixels
from mv3dclm.geometry.outline import outline_points
from mv3dclm.heads.library import Library
from mv3dclm.synth import maps, props
from mv3dclm.synth.backgrounds import plain_background, random_background
from mv3dclm.synth.chance import Stream, generator
from mv3dclm.synth.dataset import Sample
from mv3dclm.synth.job import RenderJob
from mv3dclm.synth.labels import Labels, visibility
from mv3dclm.synth.person import Person, random_person
from mv3dclm.synth.rig import load_rig
from mv3dclm.synth.scene import SUPERSAMPLING, Drawing, Scene
from mv3dclm.synth.shot import sequence_frame, still
from mv3dclm.synth.splits import held_out_people, is_held_out_identity
from mv3dclm.synth.stage import stage

_SCENERY_COUNT, _SCENERY_PX = 5, 192


class Sampler:
    """`Sampler(job, library)[index]` renders that sample, whatever was rendered before it."""

    def __init__(self, job: RenderJob, library: Library) -> None:
        self._job, self._library = job, library
        shares = np.cumsum([entry.share for entry in library.index.heads])
        self._cumulative_shares = shares / shares[-1]
        self._backgrounds = [library.folder / name for name in library.index.backgrounds]
        self._test_people = held_out_people(job.split, library.index.heads)
        self._last_person: tuple[int, int, Person] | None = None

    def scene(self, index: int) -> tuple[Scene, Floats]:
        """What is drawn, and the (v, 3) vertices of the head in it."""
        job = self._job
        _, person = self._person(job.person_of(index))
        head = person.rig.head
        names = head.expressions_mm.keys()
        shot = sequence_frame(job, job.sequence, index, names) if job.sequence else still(job, index, names)
        rng = self._surroundings(Stream.OCCLUDER, index)

        vertices_mm = person.rig.posed(person.neutral_mm, shot.expression, shot.head_from_body)
        meshes = person.meshes(vertices_mm, shot.head_from_body)
        if head.features is not None and rng.random() < job.props.occluder:
            meshes.insert(0, props.occluder(rng, head.features.on(person.neutral_mm), person.skin_colour))
        return Scene(meshes, shot.lighting, shot.pose, shot.camera, job.camera.size_px), vertices_mm

    def __getitem__(self, index: int) -> Sample:
        job = self._job
        person_number = job.person_of(index)
        head_number, person = self._person(person_number)
        head, entry = person.rig.head, self._library.index.heads[head_number]
        scene, vertices_mm = self.scene(index)
        drawing = stage().draw(scene, job.output.normals)

        points_mm, tracks_mm = head.landmarks.on(vertices_mm), head.outline.on(vertices_mm)
        sliding_mm = points_mm.copy()
        if outline := list(self._library.index.scheme.outline):
            sliding_mm[outline] = outline_points(tracks_mm, scene.pose)
        fixed_mm, sliding_mm = scene.pose.apply(points_mm), scene.pose.apply(sliding_mm)
        labels = Labels(
            points_px=scene.camera.project(sliding_mm),
            fixed_px=scene.camera.project(fixed_mm),
            visibility=visibility(sliding_mm, scene.camera, drawing),
            fixed_visibility=visibility(fixed_mm, scene.camera, drawing),
            points_head_mm=points_mm,
            neutral_head_mm=head.landmarks.on(person.neutral_mm),
            tracks_head_mm=tracks_mm,
            neutral_tracks_head_mm=head.outline.on(person.neutral_mm),
            rotation=scene.pose.rotation,
            translation_mm=scene.pose.translation_mm,
            focal_px=np.array(scene.camera.focal_px),
            centre_px=np.array(scene.camera.centre_px),
            skin_colour=person.skin_colour,
            head=np.array(head_number),
            person=np.array(person_number),
        )
        rng = self._surroundings(Stream.BACKGROUND, index)
        if job.background == "plain":
            background = plain_background(rng, job.camera.size_px)
        else:
            background = random_background(rng, job.camera.size_px, self._backgrounds)
        picture = self._photograph(drawing, background, job.sensor.blur_px * rng.random(), rng.random(), index)
        mask = np.ascontiguousarray(drawing.regions[::SUPERSAMPLING, ::SUPERSAMPLING])
        extra: dict[str, np.ndarray] = {}
        if job.output.depth:
            extra["depth_mm"] = maps.depth_map(drawing, scene.camera.focal_px[0])
        if job.output.normals:
            extra["normals"] = maps.normal_map(drawing)
        if job.grid:
            scheme = self._library.index.scheme
            extra["strips"], extra["strip_masks"] = maps.strips(picture, mask, labels, scheme, job.grid)
        return Sample(picture, mask, labels, entry.person, entry.expression, extra)

    def is_test(self, index: int) -> bool:
        job, number = self._job, self._job.person_of(index)
        head_number, person = self._person(number)
        name = self._library.index.heads[head_number].person
        if len(person.rig.head.identity_mm) and job.face.identity and name not in job.split.people:
            return is_held_out_identity(job.split, number)
        return name in self._test_people

    def scenery(self, shard: int) -> list[Pixels]:
        rng = generator(self._job.seed, Stream.BACKGROUND, shard, 1)
        return [random_background(rng, (_SCENERY_PX, _SCENERY_PX), self._backgrounds) for _ in range(_SCENERY_COUNT)]

    def _surroundings(self, stream: Stream, index: int) -> Generator:
        """A sequence keeps its surroundings from frame to frame."""
        return generator(self._job.seed, stream, self._job.person_of(index) if self._job.sequence else index)

    def _person(self, number: int) -> tuple[int, Person]:
        if self._last_person is None or self._last_person[0] != number:
            rng = generator(self._job.seed, Stream.PERSON, number)
            head_number = int(np.searchsorted(self._cumulative_shares, rng.random()))
            if self._job.grid:  # Every head in turn, as in the paper.
                head_number = number % len(self._cumulative_shares)
            rig = load_rig(self._library.folder, self._library.index.heads[head_number].file)
            self._last_person = number, head_number, random_person(rng, rig, self._job)
        return self._last_person[1:]

    def _photograph(self, drawing: Drawing, background: Pixels, blur_px: float, noisiness: float, index: int) -> Pixels:
        uncovered = cv2.cvtColor(255 - drawing.rgba[..., 3], cv2.COLOR_GRAY2RGB)
        foreground = cv2.cvtColor(drawing.rgba, cv2.COLOR_RGBA2RGB)
        picture = cv2.add(foreground, cv2.multiply(background, uncovered, scale=1 / 255))
        if blur_px > 0.3:
            picture = cv2.GaussianBlur(picture, (0, 0), blur_px)
        if deviation := self._job.sensor.noise * noisiness:
            grain = generator(self._job.seed, Stream.SENSOR, index).standard_normal(picture.shape[:2], np.float32)
            picture = cv2.add(picture, cv2.cvtColor(grain * np.float32(deviation), cv2.COLOR_GRAY2RGB), dtype=cv2.CV_8U)
        return np.asarray(picture)
