"""A bundle: a folder of ONNX files and arrays, sealed by the checksums on its card."""

from __future__ import annotations

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from condyle_models.errors import CondyleError
from condyle_models.runtime.card import Card

if TYPE_CHECKING:
    from condyle_models.runtime.network import Compute, Network

CARD_FILE = "card.json"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    card: Card
    compute: Compute | None = None

    @classmethod
    def open(cls, folder: Path, compute: Compute | None = None) -> Bundle:
        try:
            return cls(folder, Card.model_validate_json((folder / CARD_FILE).read_bytes()), compute)
        except (OSError, ValidationError) as error:
            raise CondyleError(f"{folder} is not a model bundle: {error}") from error

    @classmethod
    def seal(cls, folder: Path, card: Card) -> Bundle:
        """Write the card, with a checksum of each file directly in the folder."""
        files = sorted(path for path in folder.iterdir() if path.is_file())
        checksums = {f.name: sha256(f.read_bytes()).hexdigest() for f in files}
        checksums.pop(CARD_FILE, None)
        card = card.model_copy(update={"checksums": checksums})
        text = card.model_dump_json(indent=2, exclude_none=True)
        (folder / CARD_FILE).write_text(text + "\n", encoding="utf-8")
        return cls(folder, card)

    def read(self, name: str) -> bytes:
        """A file's content, which must be what the card's figures were measured on."""
        path = self.folder / name
        if not path.is_file():
            raise CondyleError(f"the model file {path} is missing")
        content = path.read_bytes()
        if sha256(content).hexdigest() != self.card.checksums.get(name):
            raise CondyleError(f"the model file {path} does not match the checksum on its card")
        return content

    def copy_files(self, folder: Path) -> None:
        """All but the card, each checked as it is read."""
        for file in self.card.checksums:
            (folder / Path(file).name).write_bytes(self.read(file))

    def network(self, name: str) -> Network:
        from condyle_models.runtime.network import Compute, Network

        compute, twin = self.compute or Compute(), eight_bit_twin(name)
        if compute.device == "cpu" and twin in self.card.checksums:
            name = twin
        return Network(self.read(name), compute)


def eight_bit_twin(name: str) -> str:
    """The file that a CPU runs in a network's place, where the bundle has it."""
    return name.removesuffix(".onnx") + ".int8.onnx"
