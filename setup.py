"""Compiles the package with mypyc where a C compiler exists. Without one, or when editable, it is plain Python."""

import os
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import which

from setuptools import setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError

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
    # Nearly all the time is spent inside Python's own runtime, so -O2 would only make the install slower.
    compiled = mypycify(sources, opt_level="1", debug_level="0", multi_file=True, group_name="lodestore.compiled")
    compiled[0].include_dirs.append("build/lodestore")  # where mypyc puts the group's headers
    for extension in compiled:
        # A false alarm about generated code must not cost the user the compiled package.
        extension.extra_compile_args = [flag for flag in extension.extra_compile_args if flag != "-Werror"]
    return compiled


class BuildOnEveryCore(build_ext):
    """setuptools compiles the many files of one extension in turn."""

    def build_extensions(self):
        compile_in_turn = self.compiler.compile

        def compile_together(sources, **options):
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                objects = pool.map(lambda source: compile_in_turn([source], **options), sources)
                return [path for paths in objects for path in paths]

        self.compiler.compile = compile_together
        try:
            super().build_extensions()
        except CCompilerError as error:
            # All or nothing: the small extensions only point into the large one.
            self.warn(f"installing plain Python, as compiling failed: {error}")
            for extension in self.extensions:
                Path(self.get_ext_fullpath(extension.name)).unlink(missing_ok=True)
            self.extensions = []


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildOnEveryCore})
