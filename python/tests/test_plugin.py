"""Which nrf the ParaView plugin imports. ParaView itself is not needed."""

import shutil
import subprocess
import sys
from pathlib import Path

import nrf
import pytest

INSTALLED = Path(nrf.__file__).parent
PLUGIN = Path("paraview", "nrf_reader.py")
LOAD = """
import runpy, sys
from unittest.mock import MagicMock

sys.modules["paraview.util.vtkAlgorithm"] = MagicMock(VTKPythonAlgorithmBase=object)
path = list(sys.path)
plugin = runpy.run_path(sys.argv[1])
assert sys.path == path
print(plugin["nrf"].__path__[0])
"""


def package_imported_by(plugin):
    output = subprocess.check_output([sys.executable, "-I", "-c", LOAD, plugin], text=True)
    return Path(output.strip())


@pytest.fixture
def package(tmp_path):
    """A second installation, beside a NumPy that this Python cannot use."""
    (tmp_path / "numpy.py").write_text("raise ImportError('built for another Python')")
    return shutil.copytree(INSTALLED, tmp_path / "nrf")


def test_the_plugin_imports_the_package_around_it_and_nothing_beside_that(package):
    assert package_imported_by(package / PLUGIN).samefile(package)


def test_a_link_to_the_plugin_leads_to_its_package(package, tmp_path):
    link = tmp_path / PLUGIN.name
    link.symlink_to(package / PLUGIN)
    assert package_imported_by(link).samefile(package)


def test_a_copy_of_the_plugin_imports_the_installed_package(tmp_path):
    copy = shutil.copy(INSTALLED / PLUGIN, tmp_path)
    assert package_imported_by(copy).samefile(INSTALLED)


def test_the_plugin_in_a_checkout_that_is_not_built_imports_the_installed_package(package):
    Path(package, Path(nrf._nrf.__file__).name).unlink()
    assert package_imported_by(package / PLUGIN).samefile(INSTALLED)
