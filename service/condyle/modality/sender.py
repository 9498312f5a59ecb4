"""Sending objects by C-STORE, each in the transfer syntax that it has."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from pydicom import Dataset, uid

from condyle.delivery.caller import Context, calling
from condyle.delivery.destination import DeliveryError
from condyle.delivery.peer import Peer


def send(
    datasets: Iterable[Dataset], peer: Peer, own_ae_title: str = "CONDYLE_SEND"
) -> Iterator[tuple[Dataset, DeliveryError | None]]:
    """Yield each object with its error, if any. Neighbours alike share an association."""
    for (sop_class, syntax), run in groupby(datasets, _context):
        contexts = [(sop_class, syntax)]
        if syntax == uid.ExplicitVRLittleEndian:  # Every peer must take the implicit form.
            contexts.append((sop_class, uid.ImplicitVRLittleEndian))
        try:
            with calling(peer, own_ae_title, contexts) as caller:
                for dataset in run:
                    try:
                        caller.store(dataset)
                    except DeliveryError as error:
                        yield dataset, error
                    else:
                        yield dataset, None
        except DeliveryError as error:
            yield from ((dataset, error) for dataset in run)  # noqa: B031  None was taken yet.


def _context(dataset: Dataset) -> Context:
    return dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID
