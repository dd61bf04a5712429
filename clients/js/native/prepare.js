// npm runs this when it installs the repository from a git URL. If the engine cannot be compiled, the
// package still installs, and works with the claims service.
import { spawnSync } from "node:child_process";
import { sep } from "node:path";

// npm also runs it whenever it installs the repository's own tools, which need no engine.
const isForTools = `${process.env.INIT_CWD}${sep}`.startsWith(process.cwd() + sep);

if (!isForTools && spawnSync("clients/from_source.sh", ["js"], { stdio: ["ignore", 2, 2] }).status !== 0) {
  console.error("onceguard-client is installed without its native library.");
}
