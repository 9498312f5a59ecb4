"""Who uses Condyle."""

from enum import StrEnum


class Role(StrEnum):
    RADIOGRAPHER = "radiographer"
    RADIOLOGIST = "radiologist"
    ADMIN = "admin"
