"""Compiles the package with mypyc where a C compiler exists. Without one, or when editable, it is plain Python."""

import os
import sys
import sysconfig
from pathlib import Path
from shutil import which

from setuptools import setup

# These subclass other libraries' classes, are run as scripts, or gain nothing.
INTERPRETED = {"__init__.py", "__main__.py", "backend", "cli", "integration.py", "numba", "numba_cuda", "report"}
# What users call first: these keep their docstrings, and answer a wrong argument with advice.
INTERPRETED |= {"catalog.py", "files.py", "passes.py", "pipeline.py"}
BUILDS = {"bdist_wheel", "build", "build_ext", "install"}


def extensions():
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC") or "cc").split()[0]
    if os.environ.get("LODESTORE_PURE") or not BUILDS & set(sys.argv) or not which(compiler):
        return []
    from mypyc.build import mypycify

    sources = sorted(str(path) for path in Path("src/lodestore").rglob("*.py") if not INTERPRETED & set(path.parts))
    compiled = mypycify(sources, opt_level="2", debug_level="0", group_name="lodestore.compiled")
    for extension in compiled:
        extension.optional = True
    return compiled


setup(ext_modules=extensions())
