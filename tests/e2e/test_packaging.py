"""Uses the project as others do: installed, fetched, and from its .deb files."""
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

from rig import BUILD, ROOT, Gateway
from shop_rig import Shop
from waiting import free_port, wait_for

pytestmark = pytest.mark.release_only

OUTSIDE = ROOT / "tests/library/outside"
RAN_ONCE = "executed 1\nreplayed 1\n"
STORES = ["sqlite", "redis", "postgres", "mysql"]
COMPONENTS = STORES + ["sql", "sql_sqlite", "sql_postgres", "sql_mysql", "asio", "beast", "httplib"]


def run(*command, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            timeout=1500, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def configure(build, *settings):
    # --no-as-needed makes the program name every library that the package links.
    return ["cmake", "-S", OUTSIDE, "-B", build, "-G", "Ninja", *settings,
            "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed"]


def build_outside(build, *settings):
    run(*configure(build, *settings))
    # Relative paths let the compiler cache serve a build in another temporary folder.
    run("cmake", "--build", build, env=os.environ | {"CCACHE_BASEDIR": str(build)})
    return build / "outside"


def assert_has_only_the_memory_store(program):
    assert run(program, "memory") == RAN_ONCE
    assert "link onceguard::sqlite" in run(program, "sqlite:absent.db")
    libraries = run("readelf", "--dynamic", program)
    assert "libcrypto" in libraries
    for client in ["libsqlite", "libhiredis", "libpq", "libmariadb"]:
        assert client not in libraries


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def test_find_package_needs_no_database_client(prefix, tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ["SQLite3", "PostgreSQL"]]
    assert_has_only_the_memory_store(
        build_outside(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", *hidden))


def test_find_package_links_every_component(prefix, shared_rig):
    program = build_outside(shared_rig.dir / "build", f"-DCMAKE_PREFIX_PATH={prefix}",
                            "-DCOMPONENTS=" + ";".join(COMPONENTS))
    assert run(program, shared_rig.store) == RAN_ONCE


def test_the_shop_builds_against_the_installed_package_alone(prefix, rig):
    # Away from the other sources, but for the script that its page loads.
    for folder in ["examples/shop", "clients/js/src"]:
        shutil.copytree(ROOT / folder, rig.dir / folder)
    shutil.copytree(prefix, rig.dir / "usr")
    run("cmake", "-S", "examples/shop", "-B", "build", "-G", "Ninja",
        f"-DCMAKE_PREFIX_PATH={rig.dir}/usr", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", cwd=rig.dir)
    run("cmake", "--build", "build", cwd=rig.dir, env=os.environ | {"CCACHE_BASEDIR": str(rig.dir)})
    shop = Shop(rig, "sqlite:shop.db", "--store", rig.redis.url, program=rig.dir / "build/shop")
    wait_for(lambda: shop.order("k").outcome == "replayed", "a replay")
    assert shop.get("/orders")["count"] == 1


def test_find_package_names_a_component_that_it_lacks(prefix, tmp_path):
    command = configure(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", "-DCOMPONENTS=oracle")
    assert "has no component oracle" in subprocess.run(command, capture_output=True,
                                                       text=True).stderr


def test_pkg_config_links_what_is_asked_for(prefix, rig):
    environment = os.environ | {"PKG_CONFIG_PATH": str(next(prefix.glob("**/pkgconfig")))}

    def flags(*arguments):
        return shlex.split(run("pkg-config", *arguments, env=environment))

    def link(*modules):
        run("c++", "-Wl,--no-as-needed", "main.o", *flags("--libs", *modules), cwd=rig.dir)
        return rig.dir / "a.out"

    run("c++", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-c", OUTSIDE / "main.cpp",
        *flags("--cflags", "onceguard"), cwd=rig.dir)
    assert_has_only_the_memory_store(link("onceguard"))
    program = link(*(f"onceguard-{component}" for component in COMPONENTS))
    assert run(program, f"sqlite:{rig.dir}/records.db") == RAN_ONCE
    assert run(program, rig.redis.url) == RAN_ONCE


def test_installed_headers_need_no_others_of_ours_and_no_boost(prefix):
    for header in (prefix / "include").glob("**/*.hpp"):
        text = header.read_text()
        for included in re.findall(r'#include "(.*)"', text):
            assert (prefix / "include" / included).exists(), header
        assert "<boost/" not in text or header.name in ("asio.hpp", "beast.hpp"), header


def test_fetch_content_needs_nothing_of_the_gateway_or_the_tests(tmp_path):
    # A repository of its own, so that what is tested is the working tree.
    repository = tmp_path / "repository"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns("build", "node_modules", ".*"))
    run("git", "init", "--initial-branch=main", cwd=repository)
    run("git", "add", ".", cwd=repository)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All",
        cwd=repository)
    unwanted = ["SQLite3", "PostgreSQL", "yaml-cpp", "CLI11", "spdlog", "fmt", "GTest", "benchmark"]
    assert_has_only_the_memory_store(
        build_outside(tmp_path / "build", f"-DREPOSITORY={repository.as_uri()}",
                      *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in unwanted)))


def test_the_debs_work_outside_the_checkout(rig):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", rig.dir, cwd=rig.dir)
    [package], [library] = rig.dir.glob("onceguard_*.deb"), rig.dir.glob("libonceguard-dev_*.deb")
    root = rig.dir / "root"
    run("dpkg-deb", "--raw-extract", package, root)
    run("dpkg-deb", "--extract", library, root)
    assert "libsqlite3" in run("dpkg-deb", "--field", package, "Depends")
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/onceguard/onceguard.yaml\n"
    assert "OnceguardStoreDown" in (root / "usr/share/onceguard/prometheus/alerts.yaml").read_text()
    assert "panels" in (root / "usr/share/onceguard/grafana/onceguard.json").read_text()
    assert_has_only_the_memory_store(
        build_outside(rig.dir / "build", f"-DCMAKE_PREFIX_PATH={root}/usr"))

    port, sample = free_port(), root / "etc/onceguard/onceguard.yaml"
    sample.write_text(sample.read_text().replace("127.0.0.1:8080", f"127.0.0.1:{port}")
                      .replace("http://127.0.0.1:9000", rig.upstream().url)
                      .replace("/var/lib/onceguard", str(rig.dir)))
    unit = (root / "lib/systemd/system/onceguard.service").read_text().splitlines()
    # The manual puts its sockets in /run/onceguard.
    assert "RuntimeDirectory=onceguard" in unit

    def command(setting):
        line = next(line for line in unit if line.startswith(f"{setting}="))
        return [f"{root}{word}" if word.startswith("/") else word
                for word in line.split("=", 1)[1].split()]

    gateway = Gateway(rig.spawn(*command("ExecStart")), port)
    assert gateway.post("k").outcome == "executed"
    run(*command("ExecReload"))
    gateway.process.send_signal(signal.SIGHUP)
    gateway.wait_for_log("reloaded")
    assert gateway.post("k").outcome == "replayed"
    gateway.process.terminate()
    assert gateway.process.wait(60) == 0
