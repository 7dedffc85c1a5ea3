"""The user's own landmark scheme, from a file."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from mv3dclm.errors import InputError
from mv3dclm.geometry.scheme import IBUG68, Scheme
from mv3dclm.importing.limits import read_text


@dataclass(frozen=True, slots=True)
class KnownScheme:
    scheme: Scheme
    ibug: dict[int, int]
    """For some of its points, the iBUG point at the same place."""

    @property
    def ibug_order(self) -> list[int] | None:
        """The iBUG number of each point, if each has one."""
        return [self.ibug[point] for point in sorted(self.ibug)] if len(self.ibug) == self.scheme.count else None


DEFAULT_SCHEME = KnownScheme(IBUG68, {point: point for point in range(IBUG68.count)})


class _SchemeFile(Scheme, frozen=True, kw_only=True):
    ibug: dict[int, int] = msgspec.field(default_factory=dict)


def read_scheme(path: Path) -> KnownScheme:
    decode = msgspec.json.decode if path.suffix.lower() == ".json" else msgspec.toml.decode
    try:
        fields = msgspec.structs.asdict(decode(read_text(path), type=_SchemeFile))
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}. docs/importing.md describes a scheme's file.") from error
    ibug = fields.pop("ibug")
    scheme = Scheme(**fields)
    for point, same in ibug.items():
        if not (0 <= point < scheme.count and 0 <= same < IBUG68.count):
            raise InputError(f"{path}: `{point} = {same}` must pair a point below {scheme.count} with one below 68")
    if len(set(ibug.values())) < len(ibug):
        raise InputError(f"{path}: two points under [ibug] name the same iBUG point")
    if scheme.mirror and {scheme.mirror[point] for point in scheme.outline} != set(scheme.outline):
        raise InputError(f"{path}: `outline` must hold the `mirror` partner of each of its points")
    if scheme == IBUG68:
        return DEFAULT_SCHEME
    if scheme.name == IBUG68.name:
        raise InputError(f"{path}: the name {IBUG68.name} belongs to the built-in scheme; choose another")
    return KnownScheme(scheme, ibug)
