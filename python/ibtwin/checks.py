"""Route checks and snapshots."""

from ibtwin.connection import Base


class Checks(Base):
    """Part of `Fabric`."""
