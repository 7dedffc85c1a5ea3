"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Workers = Annotated[int, Option(min=1, help="Processes to use, each with one thread.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Use the Dask cluster at this address.")]
ModelFile = Annotated[Path | None, Option("--model", help="A model file.", show_default="the shipped model")]
