"""To and from zipline and ArcticDB."""
