"""Works out what Python source would do, without running it.

The syntax tree is walked with stand-in values. Nothing from the source is compiled or imported, and
the only real functions applied to its data are those listed in this package.
"""
