"""The archive and the image of `./dev dist`, each unpacked into a root that has nothing else."""
import json
import subprocess

import pytest

from name_server import NameServer
from rig import Rig
from root import Root, the_one
from servers import identity, mariadb, postgres, redis, sqlite  # noqa: F401


def untar(archive, folder):
    folder.mkdir(parents=True)
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)


@pytest.fixture
def rig(tmp_path):
    made = Rig(tmp_path)
    yield made
    made.close()


@pytest.fixture(scope="session")
def name_server():
    with NameServer() as server:
        yield server


@pytest.fixture
def unpacked(rig):
    """The archive's folder, in a path with a space."""
    untar(the_one("*.tar.gz"), rig.dir / "root/my tools")
    return next((rig.dir / "root/my tools").iterdir())


@pytest.fixture
def archive(rig, unpacked):
    """Started by a link in PATH."""
    folder = rig.dir / "root"
    (folder / "bin").mkdir()
    (folder / "bin/onceguard").symlink_to(f"/my tools/{unpacked.name}/bin/onceguard")
    return Root(rig, folder, {"args": ["onceguard"], "env": ["PATH=/bin"], "cwd": "/",
                              "user": {"uid": 0, "gid": 0}})


@pytest.fixture
def image(rig):
    """Started as the image's own settings say."""
    layout, bundle = rig.dir / "layout", rig.dir / "bundle"
    untar(the_one("*.oci.tar"), layout)
    [manifest] = json.loads((layout / "index.json").read_text())["manifests"]
    tag = manifest["annotations"]["org.opencontainers.image.ref.name"]
    subprocess.run(["umoci", "unpack", "--image", f"{layout}:{tag}", bundle], check=True)
    process = json.loads((bundle / "config.json").read_text())["process"]
    assert process["args"].pop() == "--help"
    return Root(rig, bundle / "rootfs", process)


@pytest.fixture
def docker_manifest():
    return json.loads(subprocess.check_output(
        ["tar", "-xOf", the_one("*.docker.tar"), "manifest.json"]))


@pytest.fixture(params=["archive", "image"])
def root(request, name_server):
    """Each of them, with the one file that a host or a container runtime has to add."""
    made = request.getfixturevalue(request.param)
    made.write("/etc/resolv.conf", f"nameserver {name_server.address}\n")
    return made
