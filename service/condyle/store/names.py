"""Patients' names as people search for them and read them."""

import re
import unicodedata


def search_key(name: str) -> str:
    """Without case, accents or punctuation, so that "muller an" finds "MÜLLER^Anna"."""
    plain = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"\w+", re.sub("['’]", "", "".join(plain).casefold())))


def readable(name: str) -> str:
    """A DICOM person name (PS3.5 6.2.1) as "Family, Given", in each of its scripts."""
    scripts = (group.partition("^") for group in name.split("="))
    parts = ((family, rest.replace("^", " ").strip()) for family, _, rest in scripts)
    return " / ".join(", ".join(filter(None, part)) for part in parts if any(part))
