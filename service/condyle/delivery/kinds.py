"""The kinds of destination that the settings may name."""

from typing import Annotated

from pydantic import Field

from condyle.delivery.dicom import DicomDestination

AnyDestination = Annotated[DicomDestination, Field(discriminator="kind")]
