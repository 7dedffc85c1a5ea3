"""The shipped starter head, which stands for an average face."""

from functools import cache

from mv3dclm.files import shipped
from mv3dclm.geometry.arrays import Floats
from mv3dclm.heads.head import Head
from mv3dclm.heads.library import Library


@cache
def starter_head() -> Head:
    library = Library.open(shipped("meshes") / "starter")
    return library.load(library.index.heads[0])


def average_features_mm() -> Floats:
    """The (68, 3) iBUG points in the head's frame."""
    head = starter_head()
    return head.landmarks.on(head.vertices_mm).astype(float)
