"""Fitting with the CLNF paper's own experts: LNF trained by likelihood, and SVR."""

from mv3dclm.fit.belief import Belief
from mv3dclm.fit.clm import PASSES, Clm, Effort, Refined
from mv3dclm.fit.sight import Picture
from mv3dclm.geometry.shape import Fit
from mv3dclm.model.values import WINDOW_PX

# The field of edges holds only for the window that it was trained on, and the other baselines get the same.
_PASSES = {effort: tuple(each._replace(window_px=WINDOW_PX) for each in PASSES[effort]) for effort in Effort}


class BaselineClm(Clm):
    def __call__(self, picture: Picture, start: Fit, view: int, belief: Belief, effort: Effort, /) -> Refined:
        return self.run(picture, start, view, belief, _PASSES[effort])
