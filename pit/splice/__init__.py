"""An exchange's history, carried on by a broker's returns."""
