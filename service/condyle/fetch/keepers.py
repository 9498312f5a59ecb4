"""Where fetched images go. What a keeper already has is not fetched again: that is resumption."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from sqlalchemy import select

from condyle.fetch.query import Series
from condyle.receive.arrival import valid_uid
from condyle.receive.intake import take_in
from condyle.receive.status import ObjectRefusedError, StoreStatus
from condyle.site import Site
from condyle.store.tables import Instance, Study


class Keeper(Protocol):
    def known(self, series: Series) -> set[str]:
        """The SOP Instance UIDs that need not be fetched."""

    def keep(self, series: Series, image_uid: str, file: bytes) -> None:
        """Keep a DICOM file, or raise `ObjectRefusedError`."""


@dataclass(frozen=True)
class SiteKeeper:
    """Images are analysed like received ones, and reported only with `report`."""

    site: Site
    sender: str
    report: bool = False

    def known(self, series: Series) -> set[str]:
        query = select(Instance.sop_uid).join(Study).where(Study.uid == series.study_uid)
        with self.site.database.read() as session:
            return set(session.scalars(query))

    def keep(self, series: Series, image_uid: str, file: bytes) -> None:
        take_in(self.site, [file], self.sender, fetched=not self.report, study_uid=series.study_uid)


@dataclass(frozen=True)
class FolderKeeper:
    """Files named STUDY/SERIES/IMAGE.dcm by their UIDs, which only their owner can read."""

    root: Path

    def known(self, series: Series) -> set[str]:
        return {path.stem for path in self._folder(series).glob("*.dcm")}

    def keep(self, series: Series, image_uid: str, file: bytes) -> None:
        path = self._folder(series) / f"{valid_uid(image_uid, 'SOPInstanceUID')}.dcm"
        unfinished = path.with_name(f".{path.stem}.part")
        try:
            for folder in (self.root, path.parent.parent, path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with unfinished.open("wb") as written:
                written.write(file)
                written.flush()
                os.fsync(written.fileno())
            unfinished.replace(path)
        except OSError as error:
            reason = f"the folder cannot be written: {error.strerror}"
            raise ObjectRefusedError(StoreStatus.OUT_OF_RESOURCES, reason) from error

    def _folder(self, series: Series) -> Path:
        study = valid_uid(series.study_uid, "StudyInstanceUID")
        return self.root / study / valid_uid(series.uid, "SeriesInstanceUID")
