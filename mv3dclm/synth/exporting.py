"""Writing a rendered set for other tools."""

import tempfile
from pathlib import Path

import cv2

from mv3dclm.errors import InputError
from mv3dclm.geometry.face import Jaw
from mv3dclm.media.paths import explained
from mv3dclm.synth.dataset import SPLITS, RenderedSet, SplitName
from mv3dclm.synth.formats import WRITERS, Export, Format, picture_path, write_table
from mv3dclm.synth.records import Record, records
from mv3dclm.workers import Progress, silent

_LISTING = ".mv3dclm-export"  # Names what an export wrote, which is all that the next one may replace.


def export(
    rendered: RenderedSet | Path | str,
    output: Path | str,
    *,
    format: Format = "csv",
    jaw: Jaw = "outline",
    split: SplitName | None = None,
    maps: bool = False,
    progress: Progress = silent,
) -> Path:
    """Write a set, or one split of it, into the folder `output`. An earlier export stays until the new one is whole.

    With `maps`, the masks are written too, and any depth maps, normals and strips that the set holds.
    """
    for name, value, choices in ("format", format, WRITERS), ("jaw", jaw, ("outline", "fixed")):
        if value not in choices:
            raise InputError(f"{name} {value!r}: choose one of {', '.join(choices)}")
    source, output = rendered if isinstance(rendered, RenderedSet) else RenderedSet(rendered), Path(output)
    counts = {name: sum(1 for _ in source.indices(name)) for name in ([split] if split else SPLITS)}
    if not (total := sum(counts.values())):
        raise InputError(f"{source.folder}: has no {split} samples. The job's [split] table chooses them.")
    with explained(output, "written"):
        output.mkdir(parents=True, exist_ok=True)
        earlier = (output / _LISTING).read_text("utf-8").splitlines() if (output / _LISTING).exists() else []
        _check_free(output, ["images"], earlier)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=output) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            for done, record in enumerate(records(source, jaw, split), 1):
                _write_pictures(source, record, new, format, maps)
                progress("Exporting", done, total)
            splits = tuple(name for name, count in counts.items() if count)
            task = Export(new, output, source.manifest.scheme, splits, lambda one: records(source, jaw, one or split))
            WRITERS[format](task)
            write_table(new / "samples.csv", ({"file": each.file} | each.identity for each in task.records(None)))
            _swap(output, new, old, earlier)
    return output


def _write_pictures(source: RenderedSet, record: Record, folder: Path, format: Format, maps: bool) -> None:
    shard, row = source.locate(record.index)
    files = {picture_path(format, record): shard.encoded("picture", row)}  # As stored: no second loss.
    for name in ("mask", *source.manifest.job.map_names) if maps else ():
        if name == "depth_mm":
            suffix, encoded = ".tiff", cv2.imencode(".tiff", source[record.index].maps[name])[1]
        else:
            suffix, encoded = ".png", shard.encoded(name, row)
        files[Path(name, record.file).with_suffix(suffix)] = encoded
    for path, encoded in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(encoded.tobytes())


def _check_free(output: Path, names: list[str], earlier: list[str]) -> None:
    for name in names:
        if name not in earlier and (output / name).exists():
            raise InputError(f"{output / name}: exists and is not from an export. Choose another folder.")


def _swap(output: Path, new: Path, old: Path, earlier: list[str]) -> None:
    names = sorted(path.name for path in new.iterdir())
    _check_free(output, names, earlier)
    old.mkdir()
    for path in [path for path in output.iterdir() if path.name in earlier]:
        path.rename(old / path.name)
    (output / _LISTING).write_text("\n".join(names), "utf-8")
    for name in names:
        (new / name).rename(output / name)
