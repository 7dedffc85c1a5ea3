"""The model card's own measurements: what each part of the fit is worth, and the error by skin tone."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

import mv3dclm
from mv3dclm.fit.belief import Belief
from mv3dclm.fit.clm import GUESSED_STILL_PASSES, PASSES, Clm, ClmSettings, Effort, Pass, Refined
from mv3dclm.fit.sight import Picture
from mv3dclm.geometry.shape import Fit
from mv3dclm.model.values import Model
from mv3dclm.workers import use_one_thread

app = typer.Typer(help=__doc__, callback=use_one_thread)
STILL = GUESSED_STILL_PASSES


class Variant(NamedTuple):
    """The default fit with one thing changed."""

    clm: Clm
    passes: tuple[Pass, ...] = STILL
    with_prior: bool = True

    def __call__(self, picture: Picture, start: Fit, view: int, belief: Belief, _: Effort) -> Refined:
        belief = belief if self.with_prior else replace(belief, guess=None)
        return Refined(self.clm.run(picture, start, view, belief, self.passes).fit)


def variants(model: Model) -> Iterator[tuple[str, Variant | str]]:
    clm = Clm(model, ClmSettings())
    yield "The whole fit", Variant(clm)
    yield "The start network alone", Variant(clm, ())
    yield "Only the coarsest experts", Variant(clm, STILL[:1])
    yield "Without the finest experts", Variant(clm, STILL[:2])
    yield "Windows of 11 pixels, not 7", Variant(clm, PASSES[Effort.THOROUGH])
    yield "Without the network as a prior", Variant(clm, with_prior=False)
    yield "All points weighted alike", Variant(Clm(model, ClmSettings(is_uniform=True)))
    yield "The paper's LNF experts", "paper-clnf"


@app.command()
def ingredients(labelled: Path, model: Path | None = None) -> None:
    """300-W's error over the inner points, on the faces that every variant finds."""
    loaded = mv3dclm.load_model(model)
    errors = {name: mv3dclm.evaluate(labelled, model=loaded, method=each) for name, each in variants(loaded)}
    found = np.all([each.is_found for each in errors.values()], axis=0)
    print(f"| On {found.sum()} of {len(found)} faces | Mean | Median |\n| --- | --- | --- |")
    for name, each in errors.items():
        print(f"| {name} | {100 * each.inner_300w[found].mean():.2f} | {100 * np.median(each.inner_300w[found]):.2f} |")


@app.command()
def skin(rendered: Path, model: Path | None = None) -> None:
    """d_e by thirds of the skin's brightness before lighting, in a rendered set of stills."""
    errors = mv3dclm.evaluate(rendered, model=model)
    brightness = np.concatenate([shard.labels.skin_colour for shard in mv3dclm.RenderedSet(rendered).shards()])
    thirds = np.array_split(np.argsort(brightness @ (0.299, 0.587, 0.114)), 3)
    print("| Skin | Faces | Found | Mean d_e | Median d_e |\n| --- | --- | --- | --- | --- |")
    for name, chosen in zip(("Darkest", "Middle", "Lightest"), thirds, strict=True):
        de, found = errors.points_de[chosen].mean(axis=1), errors.is_found[chosen].mean()
        print(f"| {name} | {len(chosen)} | {found:.1%} | {de.mean():.4f} | {np.median(de):.4f} |")


if __name__ == "__main__":
    app()
