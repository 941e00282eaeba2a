"""The only package that reads, writes or patches private names of upstream libraries.

Each module lists them in ``PRIVATE_NAMES``, from ``"module"`` or ``"module:Class"`` to the names used on it. Names that
a subclass in another package overrides, or uses through ``self``, are listed too. ``tests/climblab/compat`` checks that
each listed name exists in the installed library, and that the source uses no unlisted one.
"""
