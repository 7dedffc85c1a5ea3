"""The list of commands. Their modules import the library lazily, so that `--help` is instant."""

import typer

from mv3dclm.cli import importing, studies, synthesis, tracking, training
from mv3dclm.workers import use_one_thread

app = typer.Typer(
    help="Render labelled heads, train a multi-view 3D constrained local model, and track faces.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(use_one_thread)
app.command()(tracking.demo)
app.command()(tracking.track)
app.command()(tracking.detect)
app.command("import")(importing.import_heads)
app.command()(synthesis.render)
app.command()(synthesis.export)
app.command()(training.train)
app.command()(studies.evaluate)
app.command()(studies.compare)
