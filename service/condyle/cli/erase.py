"""condyle erase"""

from typing import Annotated

import typer

from condyle.cli.options import Config


def erase(
    patient_id: str,
    issuer: Annotated[str | None, typer.Option(help="The issuer of the patient id.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: Config = None,
) -> None:
    """Erase one patient's images, results and feedback for good."""
    from condyle import erasure
    from condyle.settings import Settings
    from condyle.site import Site

    site = Site.open(Settings.load(config))
    holdings = erasure.find_holdings(site, patient_id, issuer)
    for study in holdings.studies:
        print(f"{study.received_at:%Y-%m-%d}  {study.patient_name!r}  {study.accession!r}")
    if holdings.strays:
        print(f"Images kept aside in other patients' studies: {len(holdings.strays)}")
    if not yes:
        typer.confirm("Erase all of this for good?", abort=True)
    erasure.erase(site, holdings, "command line")
    print("Erased. Backups taken before now still hold this patient.")
    if holdings.destinations:
        print(f"Reports were sent to, and remain in: {', '.join(holdings.destinations)}")
