"""Pictures, the report and exported trees."""

import os
from pathlib import Path

from ibtwin.connection import Base, Named


class Pictures(Base):
    """Part of `Fabric`."""

    def draw(self) -> str:
        """The fabric and the state of its links, as SVG."""
        return str(self.call("draw")["svg"])

    def _repr_svg_(self) -> str | None:
        """Jupyter shows this, or for None the plain text."""
        return self.draw() if self._connection.close.alive else None

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Writes one HTML page with the fabric, its routes, events and findings."""
        return Path(self.call("report", file=Path(path).absolute())["file"])

    def export(
        self, host: str | Named, folder: str | os.PathLike[str], *, once: bool = False
    ) -> Path:
        """Keeps a live copy of the host's /sys in the folder, until `unexport` or the end.

        With `once` it writes the present values, and leaves them for good.
        """
        done = self.call("export", host=host, folder=Path(folder).absolute(), once=once)
        return Path(done["folder"])

    def unexport(self, folder: str | os.PathLike[str]) -> None:
        """Removes what the export wrote."""
        self.call("unexport", folder=Path(folder).absolute())
