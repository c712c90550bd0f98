"""Pictures, the report and exported trees."""

from ibtwin.connection import Base


class Pictures(Base):
    """Part of `Fabric`."""
