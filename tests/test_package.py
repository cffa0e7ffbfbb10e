"""The wheel has all that dacli needs, and declares all that it imports."""

import re
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
from manual import ROOT, page

OPTIONAL = {"pillow_heif"}


def test_the_wheel_has_every_file_of_the_package():
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", Path.cwd()]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = Path().glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = (path for path in (ROOT / "dacli").rglob("*") if path.is_file())
    assert packed == {path.relative_to(ROOT).as_posix() for path in files if path.suffix != ".pyc"}


def test_the_dependencies_are_exactly_what_is_imported():
    graph = grimp.build_graph("dacli", include_external_packages=True, cache_dir=None)
    imported = {name for name in graph.modules if not name.startswith("dacli")}
    homes = packages_distributions()
    needed = {homes[name][0].lower() for name in imported - sys.stdlib_module_names - OPTIONAL}
    declared = tomllib.loads(page("pyproject.toml"))["project"]["dependencies"]
    assert needed == {re.match(r"[\w-]+", each)[0] for each in declared}
