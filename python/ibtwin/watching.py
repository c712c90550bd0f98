"""Capture, trace and findings."""

from ibtwin.connection import Base


class Watching(Base):
    """Part of `Fabric`."""
