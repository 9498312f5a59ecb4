"""condyle send"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from condyle.cli.options import Config, Images, OneStem
from condyle_models.errors import CondyleError, UnreadableImageError


def send(
    paths: Images,
    to: Annotated[
        str | None,
        typer.Option(metavar="AE@HOST:PORT", help="The receiver; by default this Condyle."),
    ] = None,
    calling: Annotated[
        str, typer.Option("--from", metavar="AE", help="The AE title to send as.")
    ] = "CONDYLE_SEND",
    one_stem: OneStem = False,
    config: Config = None,
) -> None:
    """Act as a modality. Each PNG or JPEG goes as a study of a test patient."""
    from pydantic import TypeAdapter, ValidationError
    from pydicom import Dataset

    from condyle.cli.terminal import progress_bar
    from condyle.delivery.peer import Peer
    from condyle.modality import loading, sender
    from condyle.modality.exposure import Examination
    from condyle.section import AeTitle
    from condyle.settings import Settings
    from condyle_models.imaging.discovery import find_images

    warnings.filterwarnings("ignore", module="pydicom")
    if to is None:
        own = Settings.load(config).dicom
        to = f"{own.ae_title}@{'127.0.0.1' if own.host == '0.0.0.0' else own.host}:{own.port}"
    peer = Peer.at(to)
    try:
        calling = TypeAdapter(AeTitle).validate_python(calling)
    except ValidationError as error:
        raise CondyleError("--from takes an AE title of up to 16 characters") from error
    files, sent = find_images(paths), 0
    stem = Examination(description="Retrieved femoral stem") if one_stem else None
    names: dict[int, Path] = {}

    def readable() -> Iterator[Dataset]:
        for path in progress.track(files, description="Sending"):
            try:
                dataset = loading.load(path, stem)
            except (UnreadableImageError, OSError) as error:
                typer.echo(f"{path}: {error}", err=True)
            else:
                names[id(dataset)] = path
                yield dataset

    with progress_bar() as progress:
        for dataset, problem in sender.send(readable(), peer, calling):
            sent += problem is None
            if problem:
                typer.echo(f"{names[id(dataset)]}: {problem}", err=True)
    typer.echo(f"Sent {sent} of {len(files)} to {to}")
    raise typer.Exit(sent < len(files))
