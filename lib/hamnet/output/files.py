"""Writing files so that each is either whole or as it was."""

import filecmp
import secrets
import shutil
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if the block ends without error."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {path.parent}")
    temporary = path.with_name(f".hamnet-{secrets.token_hex(6)}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def staged(out: Path, ours: Iterable[str] = (), replace: bool = True) -> Iterator[Path]:
    """A scratch folder whose files move into `out` only if the block succeeds.

    Files of the same name are replaced, each in one step. Those named in `ours` are removed if they
    were not written this time, and no other file is touched. Without `replace`, nothing is written
    if a file of the same name has other contents.
    """
    out.mkdir(parents=True, exist_ok=True)
    generated_paths = {out / name for name in ours}
    with TemporaryDirectory(prefix=".hamnet-", dir=out) as scratch:
        stage = Path(scratch).resolve()
        yield stage
        moves = {f: out / f.relative_to(stage) for f in sorted(stage.rglob("*")) if f.is_file()}
        for file, target in moves.items():
            if not replace and target.is_file() and not filecmp.cmp(file, target, shallow=False):
                raise FileExistsError(f"{target} exists, and would be lost: choose another folder")
        for target in moves.values():
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.is_dir():
                raise IsADirectoryError(f"{target} is a folder, so it cannot be written")
        # On Windows, a file that is moved out of the scratch directory keeps its owner-only access
        # list. A copy beside the target inherits the target directory's, and is on the same disk.
        with ExitStack() as replacements:
            for file, target in moves.items():
                shutil.copyfile(file, replacements.enter_context(replacing(target)))
        for stale in generated_paths - set(moves.values()):
            stale.unlink(missing_ok=True)


def check_replaceable(
    output_directory: Path, names: Iterable[str], generated_names: Container[str]
) -> None:
    """Refuse if one of `names` exists, and is not among an earlier run's `generated_names`."""
    for name in names:
        path = output_directory / name
        if name not in generated_names and path.exists(follow_symlinks=False):
            raise FileExistsError(
                f"{path} exists and is not known to be this command's earlier output: "
                "move it, or name another output directory"
            )


def check_outside(out: Path, inputs: Iterable[Path]) -> None:
    for path in inputs:
        if out.resolve().is_relative_to(path.resolve()):
            raise ValueError(
                f"the output folder must lie outside {path}, or its pictures would be read as input"
            )
