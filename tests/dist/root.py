"""Runs onceguard with a folder as its root, and no /proc or /dev."""
import json
import subprocess
from pathlib import Path

from rig import ROOT, Gateway
from waiting import free_port

DIST = ROOT / "build/dist"


def the_one(pattern):
    found = list(DIST.glob(pattern))
    assert len(found) == 1, f"run ./dev dist first, to make {pattern}"
    return found[0]


class Root:
    def __init__(self, rig, folder, process):
        """`process` is as in an OCI runtime's config.json."""
        self.rig, self.folder, self.process = rig, folder, process

    def write(self, path, text):
        target = self.folder / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)

    def _command(self, *arguments):
        user = self.process["user"]
        return ["env", "-i", *self.process["env"], "/usr/bin/unshare", f"--root={self.folder}",
                f"--wd={self.process['cwd']}", f"--setuid={user['uid']}",
                f"--setgid={user['gid']}", *self.process["args"], *arguments]

    def run(self, *arguments):
        return subprocess.run(self._command(*arguments), capture_output=True, text=True, timeout=60)

    def gateway(self, upstream, store=None, **route):
        """The default store is a file in the working directory."""
        port, store = free_port(), store or f"sqlite:{Path(self.process['cwd'], 'records.db')}"
        self.write("/etc/onceguard.yaml", json.dumps({
            "listen": f"127.0.0.1:{port}", "upstream": upstream, "store": store,
            "routes": [{"match": "POST /orders", "mode": "replay"} | route]}))
        return Gateway(self.rig.spawn(*self._command("serve", "-c", "/etc/onceguard.yaml")), port)
