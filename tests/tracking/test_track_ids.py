"""Finding, losing and telling apart the faces of a video."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import BACKDROP, scene, tracked

import mv3dclm
from mv3dclm.fit.fitter import Fitter
from mv3dclm.synth.backgrounds import random_background

LEFT, MIDDLE, RIGHT = (90, 120), (240, 120), (390, 120)


def play(*acts, **options):
    """Each act is a number of frames and the people's places. Return each frame's ids, with the person each is on."""
    script = [places for frames, places in acts for _ in range(frames)]

    def person_at(face, places):
        """The last one drawn there, who is in front."""
        return [each for each, place in places.items() if abs(face.points.mean(axis=0) - place[:2]).max() < 25][-1]

    frames = tracked(map(scene, script), **options)
    return [{face.id: person_at(face, places) for face in faces} for faces, places in zip(frames, script, strict=True)]


def walk(person, from_x, to_x, others):
    """Behind the others, at 12 pixels a frame."""
    return [(1, {person: (x, 120)} | others) for x in range(from_x, to_x, 12 if to_x > from_x else -12)]


@pytest.mark.parametrize("faces", [2, "all"])
@pytest.mark.parametrize("staying", [1, 2])
def test_t1_two_faces_keep_their_ids_while_one_is_hidden(faces, staying):
    both = {1: LEFT, 2: RIGHT}
    frames = play((10, both), (10, {staying: both[staying]}), (10, both), faces=faces)
    assert frames == [{0: 1, 1: 2}] * 10 + [{staying - 1: staying}] * 10 + frames[20:]
    assert all(frame.items() <= {0: 1, 1: 2}.items() for frame in frames[20:]) and len(frames[-1]) == 2


def test_ids_run_from_left_to_right_whatever_the_sizes():
    assert play((1, {1: (*RIGHT, 200), 2: (*LEFT, 120), 3: MIDDLE}), faces="all") == [{0: 2, 1: 3, 2: 1}]


def test_people_get_their_ids_back_at_their_seats_after_a_long_absence():
    frames = play((20, {1: LEFT, 2: RIGHT}), (400, {}), (15, {2: RIGHT}), (15, {1: LEFT, 2: RIGHT}), faces=2)
    assert frames[419] == {} and frames[434] == {1: 2} and frames[-1] == {0: 1, 1: 2}


def test_a_person_who_returns_past_the_other_seat_ends_with_their_own_id():
    acts = (40, {1: LEFT, 2: RIGHT}), (80, {}), *walk(2, -60, 390, {}), (30, {2: RIGHT})
    assert play(*acts, faces=2)[-1] == {1: 2}


def test_a_person_who_passes_behind_another_keeps_their_id():
    front = {2: (*MIDDLE, 240)}
    frames = play((10, {1: LEFT} | front), *walk(1, 90, 400, front), (10, {1: (400, 120)} | front), faces="all")
    assert {1: 2} in frames and all(frame[1] == 2 for frame in frames) and frames[-1] == {0: 1, 1: 2}


@pytest.mark.parametrize("is_there_first", [True, False])
def test_one_face_stays_with_the_person_it_started_on(is_there_first):
    subject, other = {1: (*LEFT, 200)}, {2: RIGHT}
    start = subject | other if is_there_first else subject
    frames = play((5, start), (5, subject | other), (60, other), (15, subject | other))
    assert all(frame.get(0) != 2 for frame in frames) and frames[-1] == {0: 1}


def test_a_cut_finds_the_next_face_at_once_and_does_not_smooth_across():
    before, after = scene({1: LEFT}), scene({2: (*RIGHT, 220)})
    after[after == BACKDROP] = 200
    (at_cut,), (alone,) = tracked([before] * 15 + [after])[-1], tracked([after])[0]
    assert abs(at_cut.points - alone.points).max() < 1


def empty_clip(kind):
    rng = np.random.default_rng(0)
    if kind == "noise":
        return [cv2.resize(rng.integers(0, 256, (240 // s, 480 // s), np.uint8), (480, 240)) for s in (1, 4, 12) * 15]
    if kind == "blank":
        return [np.full((240, 480), level, np.uint8) for level in (0, 128, 255) for _ in range(10)]
    walls = (cv2.cvtColor(random_background(rng, (560, 240), []), cv2.COLOR_RGB2GRAY) for _ in range(8))
    return [wall[:, left : left + 480] for wall in walls for left in range(0, 80, 5)]


@pytest.mark.parametrize("kind", ["noise", "blank", "clutter"])
def test_t2_no_face_is_reported_on_background_and_one_that_enters_is_found(kind):
    empty, head = empty_clip(kind), scene({1: RIGHT})
    frames = tracked(empty + [np.where(head == BACKDROP, empty[-1], head)] * 10)
    assert not any(frames[:-10])
    assert frames[-1][0].points.mean(axis=0) == pytest.approx(RIGHT, abs=25)


@pytest.fixture
def doubt_the_left(monkeypatch):
    """Fits in the left half of the picture get a confidence just above the threshold."""
    refine = Fitter.refine

    def doubting(*arguments):
        estimate = refine(*arguments)
        is_left = estimate and estimate.fit.pose.translation_mm[0] < 0
        return replace(estimate, confidence=min(estimate.confidence, 0.6)) if is_left else estimate

    monkeypatch.setattr(Fitter, "refine", doubting)


@pytest.mark.usefixtures("doubt_the_left")
def test_t2_a_doubtful_face_gives_way_to_a_sure_one():
    frames = play((20, {1: LEFT}), (10, {1: LEFT, 2: RIGHT}))
    assert frames[:20] == [{0: 1}] * 20 and frames[-1] == {0: 2}


@pytest.mark.usefixtures("doubt_the_left")
def test_a_doubtful_face_starts_no_track_later_unless_the_threshold_is_lowered():
    acts = (3, {}), (20, {1: LEFT})
    assert not any(play(*acts)) and play(*acts, threshold=0.1)[-1] == {0: 1}


@pytest.mark.usefixtures("doubt_the_left")
@pytest.mark.parametrize(("seen_frames", "is_expected_back"), [(5, False), (20, True)])
def test_a_doubtful_face_keeps_its_seat_only_if_it_lasted(seen_frames, is_expected_back):
    frames = play((seen_frames, {1: LEFT}), (12, {}), (15, {1: LEFT}), faces="all")
    assert frames[0] == {0: 1} and bool(frames[-1]) == is_expected_back


@pytest.mark.parametrize("heading", [(-1, 0), (1, 0), (0, -1), (0, 1)], ids=["left", "right", "up", "down"])
def test_t5_leaving_by_any_edge_and_returning(heading):
    places_px = [np.add((120, 120), np.multiply(heading, min(away_px, 250))) for away_px in range(0, 400, 10)]
    frames = tracked(scene({1: place}, (240, 240)) for place in places_px + places_px[::-1])
    gone, back = 17, len(frames) - 9  # The face is wholly outside at 170 px, and wholly inside at 80.
    assert all(frames[:8]) and not any(frames[gone + 2 : -gone])
    assert all(frames[back + 8 :]) and frames[-1][0].id == 0


def test_t7_a_small_face_in_a_4k_frame_matches_its_crop():
    frame, corner_px = scene({1: (2900, 700)}, (3840, 2160), side_px=176), (2560, 440)
    crop = frame[440:920, 2560:3200]
    for find in (mv3dclm.detect, lambda picture: tracked([picture] * 3)[-1]):
        (far,), (near,) = find(frame), find(crop)
        assert np.ptp(near.points[:, 0]) == pytest.approx(80, abs=10)
        assert np.linalg.norm(far.points - near.points - corner_px, axis=1).mean() < 2


def test_t7_a_small_face_that_enters_a_4k_frame_is_found():
    empty, *moving = (scene(each, (3840, 2160), 176) for each in ({}, {1: (2900, 700)}, {1: (2906, 700)}))
    assert tracked([empty] * 5 + moving * 5)[-1]


def test_the_smallest_face_is_an_option():
    small = scene({1: MIDDLE}, side_px=56)
    assert tracked([small], min_face_px=18)[0] and not tracked([scene({1: MIDDLE})], min_face_px=120)[0]


def test_a_frame_of_another_size_starts_afresh():
    small, large = tracked([scene({1: LEFT}, (240, 240)), scene({1: RIGHT})])
    assert small and large[0].points.mean(axis=0) == pytest.approx(RIGHT, abs=25)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 3, 3), (17, 17, 4)])
def test_pictures_too_small_for_a_face_have_none(shape):
    picture = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert tracked([picture] * 3) == [[]] * 3 and mv3dclm.detect(picture) == []


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "cv2.imread"),
        (np.zeros((9, 9)), "uint8"),
        (np.zeros((3, 9, 9), np.uint8), "height, width"),
        (np.zeros((1, 20_000), np.uint8), "past the limit"),
    ],
)
def test_a_wrong_array_is_named(image, cause):
    with pytest.raises(mv3dclm.InputError, match=cause):
        mv3dclm.Tracker().update(image)
