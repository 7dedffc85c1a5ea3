"""A face over time: moods, speech and blinks. Any frame can be worked out without the ones before it."""

import math
from collections.abc import Callable, Collection

from mv3dclm.synth.chance import Stream, generator
from mv3dclm.synth.expressions import Expression, named_expression, random_expression, random_viseme
from mv3dclm.synth.job import RenderJob, SequenceSettings

_VISEME_S = 0.17
_BLINK_EVERY_S, _BLINK_S = 3.0, 0.3


def acted(job: RenderJob, sequence: SequenceSettings, index: int, shape_names: Collection[str]) -> Expression:
    number, frame = divmod(index, sequence.frames)
    time_s = frame / sequence.rate_hz

    def mood(step: int) -> Expression:
        if sequence.expressions:
            return named_expression(sequence.expressions[min(step, len(sequence.expressions) - 1)], shape_names)
        rng = generator(job.seed, Stream.EXPRESSION, number, step)
        return random_expression(rng, shape_names, job.face.expression)

    def sound(step: int) -> Expression:
        if isinstance(sequence.speech, tuple):
            return named_expression(sequence.speech[step % len(sequence.speech)], shape_names)
        return Expression(random_viseme(generator(job.seed, Stream.SPEECH, number, step), shape_names))

    if sequence.expressions:
        face = _between(mood, frame / (sequence.frames - 1) * (len(sequence.expressions) - 1))
    else:
        face = _between(mood, time_s / (sequence.expression_s or math.inf))
    weights = face.weights
    if sequence.speech:
        upper_face = {name: weight for name, weight in weights.items() if not name.startswith(("jaw", "mouth"))}
        weights = upper_face | _between(sound, time_s / _VISEME_S).weights
    if sequence.blinks:
        step, since_s = divmod(time_s, _BLINK_EVERY_S)
        start_s = generator(job.seed, Stream.BLINK, number, int(step)).uniform(0, _BLINK_EVERY_S - _BLINK_S)
        shut = math.sin(math.pi * min(max((since_s - start_s) / _BLINK_S, 0), 1)) ** 2
        weights = {name: weight * (1 - shut * name.startswith("eye")) for name, weight in weights.items()}
        weights |= {name: weights.get(name, 0) + shut for name in ("eyeBlinkLeft", "eyeBlinkRight")}
    return Expression(weights, face.gaze_deg)


def _between(key: Callable[[int], Expression], position: float) -> Expression:
    step, share = divmod(position, 1)
    return key(int(step)).towards(key(int(step) + 1), share**2 * (3 - 2 * share))
