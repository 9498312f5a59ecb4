"""condyle fetch"""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from condyle.cli.options import Config, MoveAe, MovePort, Pacs
from condyle_models.errors import CondyleError

if TYPE_CHECKING:
    from condyle.delivery.peer import Peer
    from condyle.fetch.keepers import Keeper
    from condyle.fetch.retrieval import Retriever, Tally
    from condyle.settings import Settings

_DAY = ["%Y-%m-%d", "%Y%m%d"]


def fetch(
    accessions: Annotated[list[str] | None, typer.Argument(metavar="[ACCESSION]...")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=_DAY, metavar="DATE", help="The first study date.")
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(formats=_DAY, metavar="DATE", help="The last one; by default today."),
    ] = None,
    modality: Annotated[
        list[str] | None, typer.Option(metavar="CODE", help="Only such series, such as MR.")
    ] = None,
    description: Annotated[
        str, typer.Option(metavar="TEXT", help="Only studies whose description holds this.")
    ] = "",
    source: Pacs = None,
    move_port: MovePort = None,
    move_ae: MoveAe = "CONDYLE_FETCH",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the files here, and analyse nothing.")
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Report findings as if the PACS had sent the images.")
    ] = False,
    config: Config = None,
) -> None:
    """Fetch studies from the PACS by accession number or date. Run it again to resume."""
    from condyle.cli.terminal import progress_bar
    from condyle.fetch import query
    from condyle.fetch.keepers import FolderKeeper, SiteKeeper
    from condyle.settings import Settings
    from condyle.site import Site

    keys = _keys(accessions or [], since, until)
    modalities = [code.upper() for code in modality or query.MODALITIES]
    if unknown := set(modalities) - set(query.MODALITIES):
        raise CondyleError(f"{', '.join(unknown)} is not one of {', '.join(query.MODALITIES)}")
    if out and report:
        raise CondyleError("--out analyses nothing, so there is nothing to --report")
    settings = Settings.load(config)

    def keeper(pacs: "Peer") -> "Keeper":
        return FolderKeeper(out) if out else SiteKeeper(Site.open(settings), pacs.ae_title, report)

    with (
        retrieving(settings, keeper, source, move_port, move_ae) as retriever,
        progress_bar() as progress,
    ):
        found = {
            key: query.find_studies(retriever.association, key, description)
            for key in progress.track(keys, description="Searching")
        }
        studies = list(dict.fromkeys(uid for uids in found.values() for uid in uids))
        for study_uid in progress.track(studies, description="Fetching"):
            for series in query.find_series(retriever.association, study_uid, modalities):
                retriever.fetch(series)
    unmatched = [key for key in accessions or () if not found[key.strip()]]
    _summarise(len(studies), retriever.tally, unmatched)


@contextmanager
def retrieving(
    settings: "Settings",
    keeper: Callable[["Peer"], "Keeper"],
    source: str | None,
    move_port: int | None,
    move_ae: str,
) -> Iterator["Retriever"]:
    """Connected to the PACS that the options name."""
    from condyle.delivery.destination import DeliveryError
    from condyle.fetch.retrieval import MoveListener, Retriever
    from condyle.logs import configure_logs

    if not re.fullmatch(r"[!-\[\]-~]{1,16}", move_ae):
        raise CondyleError("--move-ae is an AE title of up to 16 characters")
    configure_logs(logging.ERROR)
    pacs = _pacs(settings, source)
    tls = settings.dicom.tls if pacs.tls else None
    if move_port and pacs.tls and not tls:
        raise CondyleError("C-MOVE from a PACS that speaks TLS needs [dicom.tls] to listen with")
    listener = MoveListener(move_ae, move_port, tls) if move_port else None
    retriever = Retriever(keeper(pacs), listener)
    try:
        with retriever.connected(pacs, settings.dicom.ae_title):
            yield retriever
    except DeliveryError as error:
        raise CondyleError(f"{error} ({retriever.tally.fetched} images fetched)") from error


def _keys(
    accessions: list[str], since: datetime | None, until: datetime | None
) -> list[str | date]:
    """One query for each day, since a PACS may cut a long answer short without saying so."""
    if bool(accessions) == bool(since) or (until and not since):
        raise CondyleError("give accession numbers, or --since and perhaps --until")
    if since:
        days = ((until or datetime.now().astimezone()).date() - since.date()).days
        if days < 0:
            raise CondyleError("--since lies after the last day")
        return [since.date() + timedelta(days=offset) for offset in range(days + 1)]
    for accession in accessions:
        if not accession.strip() or re.search(r"[*?\\]", accession):
            raise CondyleError(f"{accession!r} is not one accession number: it could match many")
    return [accession.strip() for accession in accessions]


def _pacs(settings: "Settings", source: str | None) -> "Peer":
    from condyle.delivery.dicom import DicomDestination
    from condyle.delivery.peer import Peer

    named = {d.name: d for d in settings.destinations if isinstance(d, DicomDestination)}
    if source in named:
        return named[source]
    if source and "@" in source:
        return Peer.at(source)
    if source is None and len(named) == 1:
        return next(iter(named.values()))
    raise CondyleError(f"name the PACS with --from: {' or '.join([*named, 'AE@HOST:PORT'])}")


def _summarise(studies: int, tally: "Tally", unmatched: list[str]) -> None:
    typer.echo(
        f"Studies found: {studies}. Images fetched: {tally.fetched}, "
        f"already here: {tally.known}, failed: {tally.failures.total()}."
    )
    for reason, count in tally.failures.items():
        typer.echo(f"{count} failed: {reason}", err=True)
    for accession in unmatched:
        typer.echo(f"no study matches the accession number {accession}", err=True)
    raise typer.Exit(bool(tally.failures or unmatched))
