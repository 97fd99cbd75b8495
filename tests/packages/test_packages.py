"""Each way to get the program without a compiler, from the files in DE_MONITOR_DIST, with no registry."""

import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

COPY = ".local/share/de-monitor/bin/de-monitor"


def built(pattern):
    [file] = Path(os.environ["DE_MONITOR_DIST"]).glob(pattern)
    return file


@pytest.fixture(autouse=True)
def tools(user):
    """All that is on the user's PATH."""
    folder = user.env["PATH"]
    folder.mkdir()
    for name in ("sh", "node", "npm", "npx", "uv", "uvx", "pipx"):
        (folder / name).symlink_to(shutil.which(name) or pytest.fail(f"{name} is not on the PATH"))
    user.env["PATH"] = f"{folder}:{user.home}/.local/bin"
    user.env |= {"UV_OFFLINE": 1, "UV_PYTHON": sys._base_executable, "PIP_NO_INDEX": 1, "npm_config_offline": "true"}


@pytest.mark.parametrize(
    ("runner", "package"), [("uvx --from", "*.whl"), ("pipx run --spec", "*.whl"), ("npx --yes --package", "*.tgz")]
)
def test_hooks_outlive_a_runners_cache(user, runner, package):
    hook = user.wire(*runner.split(), built(package), "de-monitor")
    unpacked = [path for path in user.home.rglob("de-monitor") if path.is_file() and path != user.home / COPY]
    assert unpacked
    for path in unpacked:
        path.unlink()
    user.program = [user.home / COPY]
    assert user.hears_stop("sh", "-c", hook)


@pytest.mark.parametrize(
    ("installer", "package"),
    [("uv tool install", "*.whl"), ("pipx install", "*.whl"), ("npm install --global --prefix .local", "*.tgz")],
)
def test_hooks_run_the_installed_program_so_that_upgrades_reach_them(user, installer, package):
    user.run(*installer.split(), built(package))
    assert user.hears_stop("sh", "-c", user.wire("de-monitor"))
    assert not (user.home / COPY).exists()


def test_the_archive_holds_the_program(user):
    with tarfile.open(built("*.tar.gz")) as archive:
        archive.extractall(user.home / "unpacked", filter="data")
    assert user.hears_stop("sh", "-c", user.wire(user.home / "unpacked/de-monitor"))


def test_npx_passes_on_a_failure(user):
    user.run("npm", "install", "--prefix", user.home, built("*.tgz"))
    assert user.run("sh", "-c", "npx de-monitor run -- sh -c 'exit 7'; echo $?").strip() == "7"
    user.program = ["npx", "de-monitor"]


def test_the_packages_hold_the_clients_with_their_types(user):
    user.run("uv", "venv", "env")
    user.run("uv", "pip", "install", "--python", "env", built("*.whl"))
    user.run("npm", "install", "--prefix", user.home, built("*.tgz"))
    user.program = ["env/bin/de-monitor"]
    user.run(*user.program, "restart")
    user.env["DE_MONITOR_URL"] = f"http://{user.env['DE_MONITOR_LISTEN']}"
    report = 'Client(timeout=9).report("p", [{"type": "tool_call", "tool": "book", "input": 1}], can_inject=True)'
    python = f"from de_monitor import Client\nfor _ in range(9): print({report})"
    assert "STOP. book" in user.run("env/bin/python", "-c", python)
    node = 'const monitor = new (await import("de-monitor")).Session({session: "n", timeoutMs: 9000});'
    user.run(
        "node", "--input-type=module", "-e", f'{node} await monitor.beforeModel([{{role: "user", content: "Hi"}}])'
    )
    assert '"n"' in user.run(*user.program, "sessions", "--json")
    assert list(user.home.glob("env/**/de_monitor/py.typed")) and list(user.home.glob("node_modules/*/dist/ai.d.ts"))


def test_the_python_client_installs_alone_with_no_compiler(user):
    source = Path(__file__).parents[2] / "clients/python"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-cache-dir"]
    user.run(*pip, "--target", "site", source)
    user.env["PYTHONPATH"] = user.home / "site"
    assert user.run(sys._base_executable, "-c", "import de_monitor; print(de_monitor.Client().timeout)") == "0.3\n"
    version = built("*.whl").name.split("-")[1]
    assert (user.home / f"site/de_monitor_client-{version}.dist-info").exists()
    assert (user.home / "site/de_monitor/py.typed").exists()
