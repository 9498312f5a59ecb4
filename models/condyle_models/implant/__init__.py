"""The maker of a stemmed shoulder implant, from a radiograph."""

from condyle_models.implant.fusion import fuse
from condyle_models.implant.options import ImplantOptions
from condyle_models.implant.statement import MAKER, MAKERS, state
from condyle_models.pipeline import Code, Pipeline

PIPELINE = Pipeline(
    name="implant",
    title="Shoulder implant maker",
    takes="radiograph",
    labels=MAKERS,
    concept=MAKER,
    site=Code("16982005", "SCT", "Shoulder"),
    caveat=(
        f"The model knows four makers ({', '.join(MAKERS)}) and stemmed anatomic implants only. "
        "Confirm the maker before ordering instruments."
    ),
    state=state,
    options=ImplantOptions,
    fuse=fuse,
)
