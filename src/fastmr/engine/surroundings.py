"""What a process inherits when it starts, and so must be told if it is older than its work."""

import os
import sys
import time
from typing import NamedTuple


class Surroundings(NamedTuple):
    working_folder: str
    environment: dict[str, str]
    import_path: list[str]

    @classmethod
    def as_they_are(cls) -> Surroundings:
        return cls(os.getcwd(), dict(os.environ), list(map(os.path.abspath, sys.path)))

    def enter(self) -> None:
        os.chdir(self.working_folder)
        if (current := dict(os.environ)) != self.environment:
            for name in current.keys() - self.environment.keys():
                del os.environ[name]
            os.environ.update(self.environment)
            if sys.platform != "win32":
                time.tzset()
        sys.path[:] = self.import_path
