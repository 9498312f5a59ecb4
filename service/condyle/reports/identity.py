"""How Condyle signs what it makes, and knows it again."""

from pydicom import Dataset, uid

from condyle_models.imaging.header import text

MANUFACTURER = "Condyle"
IMPLEMENTATION_UID = uid.UID("2.25.203874110648213358917206457140327365921")
DEVICE_UID = uid.UID("2.25.88251930466211750273894066512708431177")


def is_own_report(header: Dataset) -> bool:
    """A key image that the PACS has forwarded back. Analysing it would start a loop."""
    return (
        text(header, "SOPClassUID") == uid.SecondaryCaptureImageStorage
        and text(header, "Manufacturer") == MANUFACTURER
    )
