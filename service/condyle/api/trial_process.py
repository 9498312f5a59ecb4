"""The child process of a trial. A decoder that crashes here takes nothing else with it.

It reads its order from standard input, and writes its answer to standard output.
"""

import base64
import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from condyle.reports.view import WordedFinding
from condyle.settings import Settings


@dataclass(frozen=True)
class Order:
    settings: Settings
    names: dict[Path, str]
    pipeline: str | None
    one_stem: bool


class Tried(WordedFinding):
    """`source` is the name of the uploaded file; `picture` is a JPEG in base64."""

    source: str
    side: str | None
    picture: str | None


class Trial(BaseModel):
    items: list[Tried]


def run(order: Order) -> Trial:
    from condyle.shelf import open_shelf
    from condyle_models.analyzer import Analyzer
    from condyle_models.batch import analyze_files
    from condyle_models.imaging.jpeg import encode_jpeg

    settings, items = order.settings, []
    analyzer = Analyzer(open_shelf(settings, threads=1), settings.pipelines)
    files = list(order.names)
    for analysis in analyze_files(analyzer, files, order.pipeline, one_stem=order.one_stem):
        jpeg = encode_jpeg(analysis.picture()) if analysis.picture else b""
        tried = Tried.word(
            analysis.finding,
            test=settings.test_mode,
            source=order.names[analysis.sources[0]] if analysis.sources else "",
            side=analysis.side,
            picture=base64.b64encode(jpeg).decode() or None,
        )
        items.append(tried)
    return Trial(items=items)


def main() -> None:
    os.nice(10)  # Patients go first.
    answer = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # What a library prints must not spoil the answer.
    with answer:
        answer.write(run(pickle.load(sys.stdin.buffer)).model_dump_json())
