"""The built-in checks. They are registered in the order in which their fixes should be applied."""

from importlib import import_module

for _name in ("levels", "bar_level", "stamps", "series_level", "dividends", "contracts", "rolls", "advisory"):
    import_module(f"{__name__}.{_name}")
