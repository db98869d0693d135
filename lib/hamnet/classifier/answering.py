"""A model's answers for many files, of which some may be unfit."""

from collections.abc import Iterator
from pathlib import Path

from hamnet.classifier.model import Model
from hamnet.images.batches import Batch
from hamnet.images.thumbnails import try_thumbnails
from hamnet.output.progress import bar

FILES_AT_ONCE = 256


def answer_files(model: Model, files: list[Path]) -> Iterator[tuple[Path, tuple | Exception]]:
    """Each file with its row of `Answers`, or with the error that says why it has none."""
    with bar("classifying", len(files)) as progress:
        for start in range(0, len(files), FILES_AT_ONCE):
            some, images = files[start : start + FILES_AT_ONCE], []
            read = try_thumbnails(some, model.layout.side)
            if not start:  # a short last batch could be all dark frames
                model.layout.scale.check_batch([x for x in read if not isinstance(x, OSError)])
            for file, image in zip(some, read, strict=True):
                try:
                    if isinstance(image, OSError):
                        raise image
                    images.append((file, model.layout.stack([image])))  # which may refuse its scale
                except (OSError, ValueError) as error:
                    yield file, error
            if images:
                readable, batches = zip(*images, strict=True)
                columns = (column.tolist() for column in model.answers(Batch.joined(batches)))
                yield from zip(readable, zip(*columns, strict=True), strict=True)
            progress.update(len(some))
