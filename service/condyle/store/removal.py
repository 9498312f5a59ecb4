"""Removing what is kept of a study.

Files go first, inside the transaction. After a crash the rows then still say what is left to do.
"""

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from condyle.store.images import ImageFolder
from condyle.store.tables import Instance, Picture, Result, Study


def remove_images(session: Session, images: ImageFolder, study_id: int) -> None:
    """The received files, and the pictures drawn from them."""
    images.remove(session.scalars(select(Instance.file).filter_by(study_id=study_id)))
    session.execute(update(Instance).filter_by(study_id=study_id).values(file=None))
    results = select(Result.id).filter_by(study_id=study_id)
    session.execute(delete(Picture).where(Picture.result_id.in_(results)))


def remove_study(session: Session, images: ImageFolder, study_id: int) -> None:
    """Its images and, by the foreign keys, every row that belongs to it."""
    remove_images(session, images, study_id)
    session.execute(delete(Study).filter_by(id=study_id))
