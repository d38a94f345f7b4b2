"""An exchange's history joined to a broker's tail."""
