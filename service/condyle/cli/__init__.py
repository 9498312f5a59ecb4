"""The `condyle` program. Commands import what they need as they run, so that help is instant."""

import gc
import sys

import typer

from condyle.cli import (
    analyze,
    backup,
    dataset,
    demo,
    doctor,
    erase,
    evaluate,
    fetch,
    models,
    send,
    serve,
    teaching,
    token,
    train,
    user,
    worker,
)
from condyle_models.errors import CondyleError

app = typer.Typer(
    help="Orthopaedic imaging service: DICOM in, findings back to the PACS.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    serve.serve,
    worker.worker,
    analyze.analyze,
    send.send,
    fetch.fetch,
    doctor.doctor,
    backup.backup,
    backup.restore,
    erase.erase,
    train.train,
    evaluate.evaluate,
    teaching.tune,
    teaching.validate,
    teaching.retrain,
):
    app.command()(command)
app.add_typer(token.app, name="token")
app.add_typer(user.app, name="user")
app.add_typer(dataset.app, name="dataset")
app.add_typer(models.app, name="models")


def main() -> None:
    gc.set_threshold(50_000)  # Collecting at every 700 objects would slow the imports by a fifth.
    try:
        app(prog_name="condyle")
    except CondyleError as error:
        print(f"condyle: {error}", file=sys.stderr)
        sys.exit(1)
