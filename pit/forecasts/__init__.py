"""Forecasts, and the bars that they were made from."""
