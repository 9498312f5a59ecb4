from condyle_models.batch import analyze_files
from condyle_models.finding import Finding
from condyle_models.pipeline import Analysis
from tests.support.sites import save, small_film


class Counting:
    def __init__(self):
        self.seen = []

    def analyze_film(self, path, pipeline):
        self.seen.append(path)
        return Analysis(Finding.not_applicable("a stand-in"), sources=(path,))


def test_files_come_in_order_and_a_slow_reader_leaves_few_analyses_in_memory(tmp_path):
    files, analyzer = [save(small_film(), tmp_path / f"{n}.dcm") for n in range(60)], Counting()
    for number, analysis in enumerate(analyze_files(analyzer, files, threads=2)):
        assert analysis.sources == (files[number],)
        assert len(analyzer.seen) <= number + 16
    assert sorted(analyzer.seen) == sorted(files)
