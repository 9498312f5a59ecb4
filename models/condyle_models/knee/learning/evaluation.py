"""The figures on the shipped model's card. Every film goes through the judge, as in service."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from condyle_models.finding import Finding
from condyle_models.imaging.radiograph import Radiograph
from condyle_models.knee import geometry
from condyle_models.knee.geometry import Array, Pose, direction
from condyle_models.knee.judge import Judge
from condyle_models.knee.learning import augment
from condyle_models.knee.learning.figures import Sample, mean_error, rank_correlation
from condyle_models.knee.learning.real import PublicFilms, Reading
from condyle_models.knee.learning.simulated import mesh_joints, wear
from condyle_models.knee.options import KneeOptions
from condyle_models.knee.simulation.exposure import expose
from condyle_models.knee.statement import AXES, CUT_OFF
from condyle_models.runtime.card import Figure
from condyle_models.training.statistics import share

PLAINLY_GOOD_MM = 3
PLAINLY_BAD_MM = 12
_LIMITS = KneeOptions()
_BONE_FILM_PX = (600, 750)
_BONE_MM_PER_PX = 0.4
_SPOILT_SHARE = 0.4
_PLAIN_METAL_MM2 = 100


def on_test_films(judge: Judge, readings: Sequence[Reading]) -> list[Figure]:
    films = [replace(Radiograph.read(r.file), mm_per_px=r.mm_per_px) for r in readings]
    found = [judge.analyze(film).finding for film in films]
    mirrored, turned = (
        [
            judge.analyze(replace(f, pixels=np.ascontiguousarray(move(f.pixels)))).finding
            for f in films
        ]
        for move in (np.fliplr, np.rot90)
    )
    unsized = [judge.analyze(replace(film, mm_per_px=None)).finding for film in films]
    labels, facings, truth = _labels(found), _facings(found), np.array([r.facing for r in readings])
    flipped = (_facings(mirrored) != facings) | (facings == "")
    opposite = [
        {a.label, b.label} == {"accept", "reject"} for a, b in zip(found, unsized, strict=True)
    ]
    read = [index for index, reading in enumerate(readings) if reading.each_mm is not None]
    return [
        *_against_readings([found[i] for i in read], [readings[i] for i in read]),
        share("films given no verdict", labels == "", "real"),
        share("facing right, where one is given", (facings == truth)[facings != ""], "real"),
        share(
            "mirrored: same verdict, other facing", (_labels(mirrored) == labels) & flipped, "real"
        ),
        share("turned 90 degrees: same verdict", _labels(turned) == labels, "real"),
        share("pixel size withheld: same verdict", _labels(unsized) == labels, "real"),
        share("pixel size withheld: opposite verdict", opposite, "real"),
    ]


def on_other_films(judge: Judge, films: PublicFilms) -> list[Figure]:
    """With no router in front: these are the judge's own refusals."""

    def judged(files: Sequence[Path]) -> Array:
        return np.asarray(_labels([judge.analyze(Radiograph.read(f)).finding for f in files]) != "")

    return [
        share("other views and joints given a verdict", judged(films.not_lateral()), "real"),
        share("two-view films given a verdict", judged(films.two_views()), "real"),
    ]


def on_unseen_bones(judge: Judge, meshes: Path, count: int) -> list[Figure]:
    def verdict(pixels: Array) -> Finding:
        return judge.analyze(Radiograph.from_array(pixels, _BONE_MM_PER_PX)).finding

    rng = np.random.default_rng(1)
    subjects, truth, found, with_metal, cut_off = [], [], [], [], []
    for subject, joint in mesh_joints(meshes, count, rng, test=True):
        size = rng.uniform(0.95, 1.25)
        centre_px = np.array(_BONE_FILM_PX) * rng.uniform(0.38, 0.62, 2)
        distal = direction(rng.normal(np.pi / 2, 0.3))
        pose = Pose.of(centre_px, size / _BONE_MM_PER_PX, distal, mirrored=rng.random() < 0.5)
        pixels = augment.degrade(
            expose(joint, pose, _BONE_FILM_PX, rng, wear(rng)), rng, coarsest=2
        )
        found.append(verdict(pixels))
        if rng.random() < _SPOILT_SHARE:
            implanted, covered_mm2 = augment.implant(pixels, pose, rng)
            if covered_mm2 > _PLAIN_METAL_MM2:
                with_metal.append(verdict(implanted))
            way, at_mm = direction(rng.uniform(0, 2 * np.pi)), rng.uniform(12, 22)
            cut_off.append(verdict(augment.shutter(pixels, pose, way, at_mm, rng)))
        subjects.append(subject)
        truth.append(geometry.offsets(joint.outlines_mm) * size)
    measured = _offsets(found)
    caught = [finding.attributes.get("faults") == CUT_OFF for finding in cut_off]
    return [
        *_errors(Sample(subjects, "simulated"), "unseen bones", measured, np.array(truth)),
        share("unseen bones: not measured", np.isnan(measured[:, 0]), "simulated"),
        share("metal over the condyles: given a verdict", _labels(with_metal) != "", "simulated"),
        share("joint cut off: named", caught, "simulated"),
        share("joint cut off: accepted", _labels(cut_off) == "accept", "simulated"),
    ]


def _against_readings(found: Sequence[Finding], readings: Sequence[Reading]) -> list[Figure]:
    sample = Sample([reading.group for reading in readings], "real")
    each = np.array([reading.each_mm for reading in readings])
    read, measured, labels = each.mean(axis=1), _offsets(found), _labels(found)
    worst = read.max(axis=1)
    # A film that was not measured still counts: as what it was called, or as undecided.
    undecided_mm = (_LIMITS.accept_up_to_mm + _LIMITS.reject_from_mm) / 2
    stand_in = np.where(labels == "reject", PLAINLY_BAD_MM, undecided_mm)
    badness = np.where(np.isnan(measured[:, 0]), stand_in, measured.max(axis=1))
    good, bad = worst <= _LIMITS.accept_up_to_mm, worst >= _LIMITS.reject_from_mm
    first, second = each.max(axis=2).T
    return [
        *sample.gate(
            labels, badness, good, bad, (worst <= PLAINLY_GOOD_MM) | (worst >= PLAINLY_BAD_MM)
        ),
        sample.figure("rank correlation with the readings", rank_correlation, worst, badness),
        *_errors(sample, "test films", measured, read),
        *(
            share(f"read as {truth}: called {label}", labels[mask] == label, "real")
            for truth, mask in (("accept", good), ("borderline", ~good & ~bad), ("reject", bad))
            for label in ("accept", "borderline", "reject")
        ),
        sample.figure("between readings: rank correlation", rank_correlation, first, second),
        sample.figure("between readings: mean difference, mm", mean_error, first, second),
    ]


def _errors(sample: Sample, name: str, measured: Array, truth: Array) -> list[Figure]:
    return [
        sample.figure(
            f"{name}: {axis.edge} error, mm", mean_error, ours, theirs, where=~np.isnan(ours)
        )
        for axis, ours, theirs in zip(AXES, measured.T, truth.T, strict=True)
    ]


def _labels(findings: Sequence[Finding]) -> Array:
    return np.array([finding.label or "" for finding in findings])


def _facings(findings: Sequence[Finding]) -> Array:
    return np.array([finding.attributes.get("facing", "") for finding in findings])


def _offsets(findings: Sequence[Finding]) -> Array:
    return np.array([[f.measurements.get(axis.offset, np.nan) for axis in AXES] for f in findings])
