"""Files that a job takes along, as Hadoop's distributed cache does, for tasks to open by name."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from ..engine.scratch import new_path
from ..engine.workspace import Workspace
from ..errors import OptionError
from ..storage import LOCAL, store_for
from ..storage.writing import naming_folder


def plain_path(name: str) -> str:
    return re.sub("^file:/+", "/", name)


def read_shipped(name: str) -> Iterator[tuple[str, bytes]]:
    """Yield the names and contents of a file or a folder. `#` comes before another name for it."""
    path, _, alias = (name, "", "") if os.path.exists(name) else plain_path(name).partition("#")
    if alias in (".", "..") or "/" in alias or os.sep in alias:
        raise OptionError(f"{name}: what follows # must be a plain name")
    alias = alias or os.path.basename(os.path.abspath(path))
    if os.path.isdir(path):
        for child in os.listdir(path):
            for inner, contents in read_shipped(os.path.join(path, child)):
                yield os.path.join(alias, inner), contents
        return
    store = store_for(path)
    for file in store.files_at(path, []):
        with store.open(file) as stream:
            yield alias, stream.read()


@contextmanager
def unpacked(files: dict[str, bytes], workspace: Workspace) -> Iterator[str]:
    """Give a task a folder of its own, with these files in it."""
    folder = new_path(workspace.folder())
    try:
        with naming_folder(workspace.folder()):
            os.mkdir(folder)
            for name, contents in files.items():
                os.makedirs(os.path.dirname(path := os.path.join(folder, name)), exist_ok=True)
                with open(path, "xb") as file:
                    file.write(contents)
                os.chmod(path, 0o700)
        yield folder
    finally:
        LOCAL.remove_folder(folder)
