"""The `hamnet` command. Each subcommand imports what it needs, so `classify` starts quickly."""

import argparse
import gc
import signal
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from threading import Timer
from traceback import walk_stack
from types import FrameType
from typing import TYPE_CHECKING

import hamnet
from hamnet.output.progress import showing_progress

if TYPE_CHECKING:
    from hamnet.output.sorting import Sorter

SURE = 0.7


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    signal.signal(signal.SIGTERM, _interrupt)  # so that scratch files are removed
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # no nohup
        signal.signal(signal.SIGHUP, _interrupt)
    try:
        with showing_progress():
            return options.pop("run")(**options) or 0
    except BrokenPipeError:  # as after `| head`
        return 1
    except (ValueError, OSError) as error:
        print(f"hamnet: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("hamnet: interrupted", file=sys.stderr)
        return 130


def _interrupt(number: int, frame: FrameType | None) -> None:
    """While LLVM compiles a kernel, its callbacks would drop the exception. So try again soon."""
    if any("llvmlite" in caller.f_code.co_filename for caller, _ in walk_stack(frame)):
        Timer(0.02, signal.raise_signal, [number]).start()
    else:
        raise KeyboardInterrupt


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("hamnet", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=hamnet.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    parsers = {}
    for run in (reproduce, handouts, match, compare, train, classify):
        parsers[run] = commands.add_parser(
            run.__name__, help=run.__doc__, description=run.__doc__, allow_abbrev=False
        )
        parsers[run].set_defaults(run=run)
    for run in (reproduce, handouts, compare):
        parsers[run].add_argument("--out", type=Path, required=True, metavar="DIR")
    for run in (reproduce, compare, train):
        parsers[run].add_argument("--seed", type=_seed, default=0, help="default: 0")
    parsers[handouts].add_argument(
        "--nbgrader", action="store_true", help="write the lecturer's source notebooks instead"
    )
    parsers[reproduce].add_argument(
        "--only", nargs="+", default=[], metavar="NUMBER", help="notebooks to run, such as 06"
    )
    for run in (compare, train):
        about = "a subfolder per class, or CSV with the columns path and label"
        parsers[run].add_argument("images", type=Path, metavar="FOLDER_OR_TABLE", help=about)
        about = "subfolders and the column group mean nothing"
        parsers[run].add_argument("--no-groups", dest="groups", action="store_false", help=about)
        about = "the code page of a label table that is not Unicode, such as windows-1252"
        parsers[run].add_argument("--encoding", metavar="NAME", help=about)
    parsers[train].add_argument("--out", type=Path, required=True, metavar="MODEL")
    parsers[train].add_argument("--method", metavar="NAME", help="default: patch-mlp")
    parsers[compare].add_argument(
        "--pretrained", action="store_true", help='add "pretrained-hamming", which needs its extra'
    )
    parsers[compare].add_argument("--folds", type=int, default=5, help="default: 5")
    parsers[match].add_argument("exemplars", type=Path, metavar="EXEMPLARS", help="a folder")
    parsers[match].add_argument("inputs", type=Path, nargs="+", metavar="INPUT")
    parsers[match].add_argument("--k", type=int, default=2, help="gray levels; default: 2")
    parsers[match].add_argument(
        "--out", type=Path, metavar="DIR", help="for the table, and a picture of each input"
    )
    parsers[classify].add_argument("model", type=Path, metavar="MODEL")
    parsers[classify].add_argument("paths", type=Path, nargs="+", metavar="PATH")
    parsers[classify].add_argument(
        "--sort", type=Path, metavar="DIR", help="copy each image into DIR/LABEL/, or DIR/_review/"
    )
    parsers[classify].add_argument(
        "--sure",
        type=_probability,
        default=SURE,
        metavar="P",
        help=f"the least probability that needs no review; default: {SURE}",
    )
    return parser


def _seed(text: str) -> int:
    if not 0 <= int(text) < 2**31:
        raise argparse.ArgumentTypeError("must be a whole number from 0 to 2³¹ - 1")
    return int(text)


def _probability(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("must be a number from 0 to 1")
    return float(text)


def reproduce(out: Path, seed: int, only: list[str]) -> None:
    """Run the study, and write its notebooks and results."""
    from hamnet.study import runner

    runner.reproduce(out, seed, only)


def handouts(out: Path, nbgrader: bool) -> None:
    """Write the course without its solutions, as notebooks and as HTML."""
    from hamnet.study.handouts import write_handouts

    write_handouts(out, nbgrader)


def compare(
    images: Path,
    out: Path,
    folds: int,
    seed: int,
    groups: bool,
    pretrained: bool,
    encoding: str | None,
) -> None:
    """Compare the methods on your images; write a report, tables and a model."""
    from hamnet.compare.command import compare

    done = compare(images, out, folds, seed, groups, pretrained, encoding=encoding)
    _say(*done.result.data.left_out())
    _say(f"wrote {out / 'report.html'}, with model.npz and tables/ beside it")


def train(
    images: Path, out: Path, method: str | None, seed: int, groups: bool, encoding: str | None
) -> None:
    """Train one method on your images, and write its model."""
    from hamnet.compare.command import train

    method = method or hamnet.ImageClassifier().method
    data = train(images, out, method, seed, groups, encoding=encoding)
    labels = data.labels(data.rows("train"))
    image_counts = Counter(labels.tolist())
    _say(*data.left_out())
    for label, image_count in sorted(image_counts.items()):
        _say(f"class {label!r}: {image_count:,} image(s)")
    _say(f"wrote {out}: {method}, from {len(labels):,} images of {len(image_counts):,} classes")


def _say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def match(exemplars: Path, inputs: list[Path], k: int, out: Path | None) -> int:
    """Run paper 1's program: match pictures to a folder of exemplars, and print its table."""
    from hamnet.compare.pictures import Exemplars, saving_matches
    from hamnet.images.folders import printable
    from hamnet.output.files import check_outside
    from hamnet.output.spreadsheet import printer

    if out:
        check_outside(out, [exemplars, *inputs])
    stored, complaints = Exemplars(exemplars, k), _Complaints()
    files = complaints.images_at(inputs)
    answered = False
    with saving_matches(stored, out) if out else nullcontext() as save:
        print_row = printer([*files, *stored.names])
        for number, file in enumerate(files, start=1):
            try:
                gray = stored.gray(file)
            except (OSError, ValueError) as error:
                complaints.add(error)
                continue
            table = stored.match(gray, str(file))
            for row in [*([] if answered else [table.columns]), *table.itertuples(index=False)]:
                print_row(row)
            answered = True
            if save:
                save(
                    gray, table, f"{number:0{len(str(len(files)))}}_{printable(file.stem)[:50]}.png"
                )
    return complaints.status


def classify(model: Path, paths: list[Path], sort: Path | None = None, sure: float = SURE) -> int:
    """Label image files, or all images in folders, and print CSV."""
    with _starting_up():
        from hamnet.classifier import model_file
        from hamnet.classifier.answering import answer_files
        from hamnet.classifier.model import Answers
        from hamnet.output.files import check_outside
        from hamnet.output.sorting import Sorter
        from hamnet.output.spreadsheet import printer

        saved, complaints = model_file.read(model), _Complaints()
    if sort:
        check_outside(sort, paths)
        if not saved.calibration:
            raise ValueError(f"{model} is too old to tell which images need review: train it again")
    sorter = Sorter(sort, map(str, saved.classes)) if sort else None
    files = complaints.images_at(paths)
    print_row = printer([*files, *saved.classes, sort or ""])
    print_row(["path", *Answers._fields, *(["copy"] if sorter else [])])
    for file, answer in answer_files(saved, files):
        sort_label = None  # for review, which a file that cannot be read needs too
        if isinstance(answer, Exception):
            complaints.add(answer)
            cells: list[object] = [None] * len(Answers._fields)
        else:
            label, runner_up, margin, probability, familiar = answer
            cells = [str(label), str(runner_up), float(margin), probability, familiar]
            if familiar and probability >= sure:
                sort_label = str(label)
        copy_path = _sort_file(sorter, file, sort_label, complaints) if sorter else None
        if copy_path or not isinstance(answer, Exception):
            print_row([str(file), *cells, *([copy_path] if sorter else [])])
    return complaints.status


def _sort_file(
    sorter: Sorter, file: Path, label: str | None, complaints: _Complaints
) -> str | None:
    """Copy `file`, and name its stale copies. Returns the copy's path, or None if there is none."""
    if not file.is_file():
        return None
    try:
        copy = sorter.copy(file, label)
    except OSError as error:
        complaints.add(f"{file} was not copied: {error}")
        return None
    for stale_path in copy.stale_paths:
        _say(f"hamnet: {stale_path} is a stale copy: {file} is now sorted as {copy.path}")
    return str(copy.path)


@contextmanager
def _starting_up() -> Iterator[None]:
    """What is loaded here stays, so the garbage collector need not search it, now or at the end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class _Complaints:
    """A bad input is named, and sets the exit status, but does not stop the good ones."""

    status = 0

    def add(self, problem: object) -> None:
        self.status = 1
        print(f"hamnet: {problem}", file=sys.stderr)

    def images_at(self, paths: list[Path]) -> list[Path]:
        from hamnet.images.folders import images_at

        def report_directory(directory: Path, error: OSError) -> None:
            self.add(f"{directory}: the directory cannot be read: {error.strerror}")

        files, others = [], list[Path]()
        for path in paths:
            try:
                files += images_at(path, others.append, report_directory)
            except OSError as error:
                self.add(error)
        if others:
            _say(f"hamnet: passed over {len(others):,} that are no images, such as {others[0]}")
        return files
