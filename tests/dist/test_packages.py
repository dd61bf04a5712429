"""The wheel, the npm tarball and the jars, in a root with only glibc 2.28 and the languages."""
import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from rig import ROOT
from root import the_one
from servers import HOST, trust

LANGUAGES = ROOT / "build/dist-languages"
GLIBC = LANGUAGES / "x86_64-conda-linux-gnu/sysroot/lib64"
ENTER = ('mount --bind "$1" "$0$1" && mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" '
         '&& shift && exec /usr/bin/unshare --root="$0" --wd=/app "$@"')
PROGRAMS = {
    "main.py": """
import os, sqlite3, ssl, onceguard
guard = onceguard.Guard("python", client=onceguard.Client(store=os.environ["STORE"]))
print(onceguard.once(guard, key=lambda: "A-1")(lambda: print("ran") or "receipt")())
""",
    "main.mjs": """
import { Claims } from "onceguard-client/claims";
const claims = new Claims({ store: process.env.STORE, group: "node" });
console.log((await claims.run("A-1", () => (console.log("ran"), "receipt"))).result);
""",
    "Main.java": """
class Main {
  public static void main(String[] arguments) throws Exception {
    try (var client = io.onceguard.Onceguard.builder().store(System.getenv("STORE")).build()) {
      System.out.println(client.guard("java").run("A-1", String.class, attempt -> {
        System.out.println("ran");
        return "receipt";
      }));
    }
  }
}
"""}
COMMANDS = {"python": ["python", "main.py"], "node": ["node", "main.mjs"],
            "java": ["java", "-XX:TieredStopAtLevel=1", "-cp", "jars/*", "Main.java"]}
CONSUMER_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>test</groupId><artifactId>app</artifactId><version>1</version>
<repositories><repository><id>dist</id><url>file://{folder}</url></repository></repositories>
<dependencies><dependency><groupId>io.onceguard</groupId><artifactId>onceguard-client</artifactId>
<version>{version}</version></dependency></dependencies></project>"""


class BareRoot:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(GLIBC, folder / "lib64", symlinks=True, ignore=shutil.ignore_patterns(
            "*.a", "*.o", "gconv", "locale", "libcrypt*", "libnsl*"))
        for name in ("app/jars", "dev", "proc", "tmp", LANGUAGES.resolve().relative_to("/")):
            (folder / name).mkdir(parents=True, exist_ok=True)
        self.write("/etc/hosts", f"127.0.0.1 {HOST}\n")
        self.write("/etc/nsswitch.conf", "hosts: files\n")

    def write(self, path, text):
        target = self.folder / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)

    def run(self, program, *arguments, **variables):
        languages = LANGUAGES.resolve()
        return subprocess.check_output(
            ["unshare", "--mount", "sh", "-c", ENTER, self.folder, languages,
             languages / "bin" / program, *arguments],
            env={"PATH": "/usr/bin", "HOME": "/tmp"} | variables, text=True, timeout=300)


def add_jars(root, folder):
    """Maven works outside the root, as on a build machine."""
    with tarfile.open(the_one("*.maven.tar")) as archive:
        archive.extractall(folder)
    version = the_one("onceguard-client-*.jar").stem.rpartition("-")[2]
    (folder / "pom.xml").write_text(CONSUMER_POM.format(folder=folder, version=version))
    subprocess.run(["mvn", "--batch-mode", "--quiet", "-f", folder,
                    "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies",
                    f"-DoutputDirectory={root.folder}/app/jars"], check=True, timeout=600)
    # Maven prefers a jar of the same version that it has kept from another build.
    shutil.copy(the_one("onceguard-client-*.jar"), root.folder / "app/jars")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    if not GLIBC.exists():
        subprocess.run(["micromamba", "create", "--yes", "--quiet", "--prefix", LANGUAGES,
                        "--override-channels", "-c", "conda-forge",
                        "--file", ROOT / "tools/packages/dist-test.conda"], check=True)
    root = BareRoot(tmp_path_factory.mktemp("root"))
    for name, text in (PROGRAMS | {"package.json": "{}"}).items():
        root.write(f"/app/{name}", text)
    wheel, tarball = (Path(shutil.copy(the_one(pattern), root.folder / "app")).name
                      for pattern in ("*.whl", "*.tgz"))
    root.run("python", "-m", "pip", "install", "--quiet", "--no-index", "--target", ".", wheel)
    root.run("node", (LANGUAGES / "bin/npm").resolve(), "install", "--offline", tarball)
    add_jars(root, tmp_path_factory.mktemp("maven"))
    return root


@pytest.mark.parametrize("language", COMMANDS)
@pytest.mark.parametrize("store", ["sqlite", "redis", "postgres", "mariadb"])
def test_work_runs_once_across_a_restart(request, installed, identity, language, store):
    trust(installed, identity, "/etc/pki/tls/certs/ca-bundle.crt")
    url = request.getfixturevalue(store) or "sqlite:onceguard.db"
    assert [installed.run(*COMMANDS[language], STORE=url) for _ in range(2)] == [
        "ran\nreceipt\n", "receipt\n"]


def test_a_server_that_the_host_does_not_trust_runs_nothing(installed, redis, capfd):
    installed.write("/etc/pki/tls/certs/ca-bundle.crt", "")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        installed.run(*COMMANDS["python"], STORE=redis)
    assert failure.value.output == "" and "self-signed" in capfd.readouterr().err


def test_the_library_needs_only_glibc_and_exports_only_the_c_api(tmp_path):
    library = zipfile.ZipFile(the_one("*.whl")).extract("onceguard/libonceguard.so", tmp_path)
    dynamic = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", dynamic)
    assert "libc" in needed and "PATH" not in dynamic
    assert set(needed) <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64"}
    exported = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True).split()
    assert exported and all(name.startswith("onceguard_") for name in exported)
