"""condyle analyze"""

import json
import warnings
from typing import Annotated

import typer

from condyle.cli.options import Bundles, Config, Images, Json, OneStem, check_pipeline


def analyze(
    paths: Images,
    pipeline: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this pipeline; do not route.")
    ] = None,
    one_stem: OneStem = False,
    as_json: Json = False,
    bundle: Bundles = None,
    config: Config = None,
) -> None:
    """Analyse images with no server."""
    from condyle.cli.terminal import progress_bar, show_finding
    from condyle.settings import Settings
    from condyle.shelf import open_shelf
    from condyle_models.analyzer import Analyzer
    from condyle_models.batch import analyze_files
    from condyle_models.imaging.discovery import find_images
    from condyle_models.runtime.network import usable_cpus

    if pipeline:
        check_pipeline(pipeline)
    warnings.filterwarnings("ignore", module="pydicom")
    settings, files = Settings.load(config), find_images(paths)
    threads = min(settings.analysis.threads or usable_cpus(), len(files))
    # Files side by side use the cores better than threads inside one network.
    shelf = open_shelf(settings, bundle or (), threads=1 if threads > 1 else None)
    analyzer = Analyzer(shelf, settings.pipelines)
    with progress_bar(wanted=len(files) > 1) as progress:
        bar = progress.add_task("Analysing", total=len(files))
        for analysis in analyze_files(analyzer, files, pipeline, threads, one_stem=one_stem):
            source, finding = str(analysis.sources[0]), analysis.finding
            if as_json:
                stamp = {"test": True} if settings.test_mode else {}
                print(json.dumps({"source": source, **finding.model_dump(mode="json"), **stamp}))
            else:
                show_finding(source, finding, test=settings.test_mode)
            progress.advance(bar, len(analysis.sources))
