"""The package as users have it: its functions, its command, and plugins from other wheels."""

import json
import os
import signal
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import plugdnn

PREFIX = Path(plugdnn.__file__).parent
PRODUCT = "matmul 64x64:64x64"


def output_of(*command: str | Path, **variables: str) -> str:
    done = subprocess.run(command, env=os.environ | variables, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def with_site(folder: Path) -> str:
    return f"{folder}:{PREFIX.parent}"


def plugins_asked(problem: str = PRODUCT, backends: str = "") -> set[str]:
    return {verdict.implementation.split(":")[0] for verdict in plugdnn.explain(problem, backends=backends)}


def test_the_version_is_the_distributions() -> None:
    assert plugdnn.__version__ == metadata.version("plugdnn")


def test_plugins_are_those_that_the_command_lists() -> None:
    listed = json.loads(output_of("plugdnn", "list", "--json"))["plugins"]
    assert [plugin.name for plugin in plugdnn.plugins()] == [plugin["name"] for plugin in listed]
    reference = next(plugin for plugin in plugdnn.plugins() if plugin.name == "cpu_ref")
    assert (reference.engine, reference.priority, reference.failure) == ("cpu", 0, None)
    assert Path(reference.manifest).is_relative_to(PREFIX.resolve())
    assert "matmul" in dict(reference.implementations)


def test_explain_gives_acceptances_and_refusals() -> None:
    verdicts = plugdnn.explain("conv mb1ic16ih8oc16kh5ph2")
    assert verdicts[-1].implementation.startswith("cpu_ref:")
    assert verdicts[-1].accepts
    assert any(verdict.refusal for verdict in verdicts)
    assert plugins_asked(backends="cpu_ref") == {"cpu_ref"}


def test_a_bad_problem_or_selection_names_its_fault() -> None:
    with pytest.raises(plugdnn.Error, match="matmull"):
        plugdnn.explain("matmull 64x64:64x64")
    with pytest.raises(plugdnn.Error, match="cpu_jet"), plugdnn.backends("cpu_jet"):
        pytest.fail("a typo must not run the block on the default back ends")


def test_selections_nest_and_end_with_their_block() -> None:
    with plugdnn.backends("cpu_ref"):
        with pytest.raises(ZeroDivisionError), plugdnn.backends("cpu_jit"):
            _ = 1 / len(plugins_asked() - {"cpu_jit"})
        assert plugins_asked() == {"cpu_ref"}
    assert plugins_asked() == {"cpu_jit", "cpu_ref"}


def test_import_loads_neither_pytorch_nor_a_cpp_runtime() -> None:
    maps = output_of(sys.executable, "-c", "import plugdnn; print(open('/proc/self/maps').read())")
    assert "libplugdnn" in maps
    assert "libtorch" not in maps
    assert "libstdc++" not in maps


def test_run_passes_on_the_status_and_the_default_signals() -> None:
    done = subprocess.run(["plugdnn", "run", "--", "sh", "-c", "kill -PIPE $$"], capture_output=True)
    assert done.returncode == 128 + signal.SIGPIPE


def test_a_plugins_wheel_is_found_by_the_package_and_the_command(tmp_path: Path) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-index"]
    output_of(*pip, "--target", tmp_path, PREFIX / "share/plugdnn/example")
    site = with_site(tmp_path)
    names = "import plugdnn; print(*(plugin.name for plugin in plugdnn.plugins() if not plugin.failure))"
    assert "example" in output_of(sys.executable, "-c", names, PYTHONPATH=site).split()
    assert "example:strips" in output_of("plugdnn", "explain", *PRODUCT.split(), PYTHONPATH=site)


def test_a_broken_entry_point_is_named_and_skipped(tmp_path: Path) -> None:
    distribution = tmp_path / "acme-1.0.dist-info"
    distribution.mkdir()
    (distribution / "METADATA").write_text("Name: acme\nVersion: 1.0\n")
    (distribution / "entry_points.txt").write_text("[plugdnn.plugins]\nacme = acme.gone\n")
    environment = os.environ | {"PYTHONPATH": with_site(tmp_path)}
    done = subprocess.run(["plugdnn", "list"], env=environment, text=True, capture_output=True, check=True)
    assert "cpu_ref" in done.stdout
    assert "no package acme.gone" in done.stderr
