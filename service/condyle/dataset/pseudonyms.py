"""Names that are the same in every export of a site, and mean nothing without its key."""

import hmac
import os
import secrets
from dataclasses import dataclass
from typing import Self

from condyle.site import Site
from condyle.store.models import ModelFolder

_KEY_FILE = "pseudonyms.key"


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes

    @classmethod
    def of(cls, site: Site) -> Self:
        """The key lies with the models, which know by it whom they have learnt from."""
        path = ModelFolder(site.settings.data_dir).root / _KEY_FILE
        with site.database.write():  # Two first exports must not make two keys.
            if not path.exists():
                path.parent.mkdir(exist_ok=True)
                partial = path.with_suffix(".partial")
                partial.touch(0o600)
                partial.write_bytes(secrets.token_bytes(32))
                os.sync()
                partial.replace(path)
        return cls(path.read_bytes())

    def name(self, identifier: str) -> str:
        return self._digest(identifier).hex()[:16]

    def patient(self, patient_id: str, study_uid: str) -> str:
        """The issuer is ignored: a PACS may add one, and one patient must never become two."""
        return "p" + self.name(patient_id.casefold() or study_uid)

    def uid(self, original: str) -> str:
        return f"2.25.{int.from_bytes(self._digest(original)[:16])}"

    def _digest(self, identifier: str) -> bytes:
        return hmac.digest(self.key, identifier.encode(), "sha256")
