"""pyproject.toml declares what the code imports, and constraints.txt satisfies it."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import nbformat
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from hamnet.study import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS_BY_MODULE = {"backbone.py": ["pretrained"], "submissions.py": ["marking"]}
PYTHON_VERSIONS = ["3.14", "3.15"]
LOCAL_PACKAGES = {"benchmarks", "data", "hamnet"}
#: The distribution of each optional module whose name differs, since it may not be installed.
OPTIONAL_DISTRIBUTIONS = {"cv2": ["opencv-python-headless"], "faiss": ["faiss-cpu"]}


def parse_requirements(lines, python_version):
    """Return the version specifier of each distribution that `python_version` needs."""
    environment = {"python_version": python_version, "python_full_version": f"{python_version}.0"}
    return {
        canonicalize_name(requirement.name): requirement.specifier
        for requirement in map(Requirement, lines)
        if requirement.marker is None or requirement.marker.evaluate(environment)
    }


def get_requirements(extras, python_version):
    lines = list(PROJECT["dependencies"])
    for extra in extras:
        lines += PROJECT["optional-dependencies"][extra]
    return parse_requirements(lines, python_version)


def read_pins(python_version):
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    return parse_requirements([line for line in lines if not line.startswith("#")], python_version)


def read_code(path):
    if path.suffix == ".py":
        return path.read_text("utf-8")
    cells = nbformat.read(path, 4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "code")


def find_third_party_imports(path):
    modules = []
    for node in ast.walk(ast.parse(read_code(path))):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            modules.append(node.module)
    packages = {module.partition(".")[0] for module in modules}
    return packages - sys.stdlib_module_names - LOCAL_PACKAGES


@pytest.fixture(scope="module")
def distributions():
    return packages_distributions() | OPTIONAL_DISTRIBUTIONS


@pytest.mark.parametrize(
    ("directory", "extras"),
    [
        ("lib", []),
        ("notebooks", []),
        ("data", ["dev"]),
        ("tests", ["dev", "marking", "pretrained"]),
        ("benchmarks", ["dev", "bench", "pretrained"]),
    ],
)
def test_imports_are_declared_dependencies(distributions, directory, extras):
    paths = [*ROOT.glob(f"{directory}/**/*.py"), *ROOT.glob(f"{directory}/0*.ipynb")]
    assert paths
    undeclared = {}
    for path in paths:
        path_extras = EXTRAS_BY_MODULE.get(path.name, extras)
        declared = get_requirements(path_extras, PYTHON_VERSIONS[0])
        for package in find_third_party_imports(path):
            providers = map(canonicalize_name, distributions.get(package, [package]))
            if declared.keys().isdisjoint(providers):
                undeclared[package] = path.name
    assert undeclared == {}


@pytest.mark.parametrize("python_version", PYTHON_VERSIONS)
def test_constraints_pin_an_allowed_version_of_each_requirement(python_version):
    pins = read_pins(python_version)
    for name, allowed in get_requirements(PROJECT["optional-dependencies"], python_version).items():
        (pin,) = pins[name]
        assert pin.operator == "=="
        assert pin.version in allowed, name


def test_constraints_pin_only_final_releases_for_the_default_python():
    pins = read_pins((ROOT / ".python-version").read_text().strip())
    assert [name for name, pin in pins.items() if pin.prereleases] == []


def test_scikit_image_requirement_excludes_versions_without_a_wheel():
    assert "0.26.0" in get_requirements([], "3.14")["scikit-image"]
    assert "0.26.0" not in get_requirements([], "3.15")["scikit-image"]


def test_ipykernel_requirement_excludes_the_version_that_hangs():
    assert "7.0.0" not in get_requirements([], PYTHON_VERSIONS[0])["ipykernel"]
