"""Times AdaBoostM1 against scikit-learn and Weka, on the same citations and features, on one core.

python benchmarks/paper/boosting.py scikit-learn
python benchmarks/paper/boosting.py weka          (needs Java and Maven)
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from metaindex.arrays import Matrix
from metaindex.methods.corpus import Corpus
from metaindex.methods.paper.adaboost import AdaBoost, most_informative

sys.path.insert(0, str(Path(__file__).parents[1]))
from common import print_header, print_row, run, split_corpus, timed

WEKA_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>benchmarks</groupId><artifactId>weka</artifactId><version>1</version>
<dependencies><dependency><groupId>nz.ac.waikato.cms.weka</groupId>
<artifactId>weka-stable</artifactId><version>3.8.7</version></dependency></dependencies></project>
"""
WEKA_FEATURES = 1_000


def labels_of(corpus: Corpus, heading: int) -> np.ndarray:
    return corpus.labels[:, [heading]].toarray().ravel()


def own(method: AdaBoost, training: Corpus, testing: Corpus, heading: int) -> tuple[float, float]:
    """Seconds to fit, and held-out F."""
    headings = np.array([heading])
    method.fit(training, headings)  # loads the compiled kernels
    seconds, model = timed(method.fit, training, headings)
    assigned = method.assign(model, method.score(model, testing.batch, headings))
    return seconds, f1_score(labels_of(testing, heading), np.diff(assigned.indptr) > 0)


def scikit_learn(training: Corpus, testing: Corpus, heading: int) -> tuple[float, float]:
    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=5)
    peer = AdaBoostClassifier(tree, n_estimators=10, random_state=0)
    seconds, _ = timed(peer.fit, training.batch.words.tocsc(), labels_of(training, heading))
    return seconds, f1_score(labels_of(testing, heading), peer.predict(testing.batch.words))


def write_arff(path: Path, corpus: Corpus, heading: int) -> None:
    rows = np.column_stack([corpus.batch.words.toarray(), labels_of(corpus, heading)])
    header = [
        "@relation tags",
        *(f"@attribute a{n} {{0,1}}" for n in range(rows.shape[1])),
        "@data",
    ]
    np.savetxt(path, rows, "%d", ",", header="\n".join(header), comments="")


def weka(folder: Path, training: Corpus, testing: Corpus, heading: int) -> tuple[float, float]:
    """The seconds are those that Weka reports for building its model."""
    write_arff(folder / "train.arff", training, heading)
    write_arff(folder / "test.arff", testing, heading)
    said = run(
        "java", "-Dweka.packageManager.offline=true", "-cp", folder / "target/dependency/*",
        "weka.classifiers.meta.AdaBoostM1", "-t", folder / "train.arff", "-T", folder / "test.arff",
        "-v", "-I", 10, "-W", "weka.classifiers.trees.J48", "--", "-M", 5, "-C", 0.25,
    )  # fmt: skip
    (_, fp), (fn, tp) = (map(int, row) for row in re.findall(r"(\d+) +(\d+) \|", said)[-2:])
    return float(re.search(r"build model: ([\d.]+)", said)[1]), 2 * tp / (2 * tp + fp + fn)


def with_words(corpus: Corpus, columns: np.ndarray) -> Corpus:
    narrowed = corpus.take(np.arange(len(corpus)))
    narrowed.batch.words = Matrix(corpus.batch.words[:, columns])
    return narrowed


def compare(name: str, peer: tuple[float, float], ours: tuple[float, float]) -> None:
    times = [f"{peer[0]:.1f} s", f"{ours[0]:.3f} s", f"{peer[0] / ours[0]:.0f}"]
    print_row([name, *times, float(peer[1]), float(ours[1])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["scikit-learn", "weka"])
    parser.add_argument("--tags", nargs="+", default=["Humans", "Female", "Animals", "Rats"])
    options = parser.parse_args()
    training, testing = split_corpus(3_000 if options.peer == "weka" else 20_000, 10_000)
    print_header("Tag", options.peer, "metaindex", "Ratio", f"F, {options.peer}", "F, metaindex")
    with tempfile.TemporaryDirectory() as name:
        if options.peer == "weka":
            (pom := Path(name, "pom.xml")).write_text(WEKA_POM)
            run("mvn", "-q", "-f", pom, "dependency:copy-dependencies")
        for tag in options.tags:
            heading = training.vocabulary.find(tag)
            if options.peer == "scikit-learn":
                ours = own(AdaBoost(screen=0), training, testing, heading)
                compare(tag, scikit_learn(training, testing, heading), ours)
                continue
            words, labels = training.batch.words, labels_of(training, heading)
            kept = most_informative(words, words.sum(axis=0), labels, WEKA_FEATURES)
            both = with_words(training, kept), with_words(testing, kept)
            ours = own(AdaBoost(screen=0, criterion="gain-ratio"), *both, heading)
            compare(tag, weka(Path(name), *both, heading), ours)


if __name__ == "__main__":
    main()
