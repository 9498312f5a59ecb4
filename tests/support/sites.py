"""An installation inside the test's own process, with rows made without any model."""

import io
from datetime import timedelta

import numpy as np
from sqlalchemy import select

from condyle.modality.exposure import Examination, expose
from condyle.receive.intake import take_in
from condyle.settings import Settings
from condyle.site import Site
from condyle.store import jobs
from condyle.store.results import Draft, Recorder
from condyle.store.tables import Instance
from condyle_models.finding import Finding, ModelReference
from condyle_models.registry import PIPELINES


def open_site(folder, **settings):
    return Site.open(Settings.given(data_dir=folder / "data", **settings))


def pacs_at(port, **more):
    address = {"host": "127.0.0.1", "port": port, "ae_title": "PACS"}
    return {"name": "pacs", "kind": "dicom", **address, **more}


def small_film(examination=None, seed=0, **attributes):
    """A DX of noise. An attribute given as None is left out."""
    pixels = np.random.default_rng(seed).integers(4096, size=(64, 48))
    dataset = expose(pixels, examination or Examination("TEST^Film"), laterality="L")
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
        if value is None:
            del dataset[keyword]
    return dataset


def encode(dataset):
    buffer = io.BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


def save(dataset, path):
    path.write_bytes(encode(dataset))
    return path


def receive(site, dataset, sender="ROOM1"):
    return take_in(site, [encode(dataset)], sender)


def rows(site, table, **where):
    with site.database.read() as session:
        return session.scalars(select(table).filter_by(**where).order_by(table.id)).all()


def due_jobs(site, queue, in_s=0):
    with site.database.engine.connect() as connection:
        return jobs.due(connection, queue, site.now() + timedelta(seconds=in_s), most=100)


def finding(pipeline, label, confidence=0.97):
    """What a pipeline would say. With no label, it abstains."""
    labels = [one for one in PIPELINES[pipeline].labels if one != "tear"]
    rest = (1 - confidence) / (len(labels) - 1)
    offsets = {"posterior_offset_mm": 14.2 if label == "reject" else 1.5, "distal_offset_mm": 2.1}
    offsets |= {"rotation_deg": offsets["posterior_offset_mm"] * 1.2, "tilt_deg": 2.5}
    facts = {"facing": "left", "scale": "detector"}
    facts |= {} if label == "accept" else {"faults": "rotation"}
    return Finding(
        pipeline=pipeline,
        status="ok" if label else "abstained",
        label=label,
        confidence=confidence if label else None,
        scores={one: confidence if one == label else rest for one in labels} if label else {},
        measurements=offsets if pipeline == "knee" else {},
        attributes=facts if pipeline == "knee" else {},
        reason=None if label else "too unsure",
        model=ModelReference(name=pipeline, version="1", evidence="validated"),
    )


def record(site, dataset, found, side="left", sender="ROOM1", **more):
    """Receive a film, and write its result as a worker would."""
    instance_id = receive(site, dataset, sender).instance.id
    with site.database.write() as session:
        study = session.get(Instance, instance_id).study
        draft = Draft(found, (instance_id,), side, **more)
        return Recorder(session, study, site.settings, site.now()).film(draft)
