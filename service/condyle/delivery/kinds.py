"""The kinds of destination that the settings may name."""

from typing import Annotated

from pydantic import Field

from condyle.delivery.dicom import DicomDestination
from condyle.delivery.hl7 import Hl7Destination

AnyDestination = Annotated[DicomDestination | Hl7Destination, Field(discriminator="kind")]
