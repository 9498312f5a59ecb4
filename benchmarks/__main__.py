"""Print the table of docs/performance.md. Needs DCMTK, Orthanc and Orthanc's Python plug-in."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.race import chart, contenders, networks
from benchmarks.race.heats import HEATS


def main():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=HEATS, default=list(HEATS))
    parser.add_argument("--rounds", type=int, default=15, help="at least 3")
    parser.add_argument("--chart", type=Path, help="also draw stages and growth into this PNG")
    parser.add_argument("--scaled", action="store_true", help="Condyle on PostgreSQL and Celery")
    arguments = parser.parse_args()
    networks.export_missing()
    with tempfile.TemporaryDirectory() as scratch, contenders.TimingPacs() as pacs:
        folder = Path(scratch)
        with (
            contenders.condyle(folder / "condyle", pacs, arguments.scaled) as ours,
            contenders.rival(folder / "rival", pacs) as theirs,
        ):
            print("| | Condyle | Rival | Better by |\n|---|---:|---:|---:|")
            for name in arguments.only:
                for row in HEATS[name]((ours, theirs), pacs, folder, max(3, arguments.rounds)):
                    print(row, flush=True)
            if arguments.chart:
                chart.draw((ours, theirs), pacs, folder, arguments.chart)


if __name__ == "__main__":
    main()
