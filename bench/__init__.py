"""Measures weir beside other tools. `make bench ARGS=--help` lists the choices."""
