"""The kinds of destination that the settings may name."""

from typing import Annotated

from pydantic import Field

from condyle.delivery.dicom import DicomDestination
from condyle.delivery.dicomweb import DicomWebDestination
from condyle.delivery.fhir import FhirDestination
from condyle.delivery.hl7 import Hl7Destination
from condyle.delivery.webhook import WebhookDestination

AnyDestination = Annotated[
    DicomDestination | DicomWebDestination | Hl7Destination | FhirDestination | WebhookDestination,
    Field(discriminator="kind"),
]
