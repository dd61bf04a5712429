// Loads native/addon.c, as built for this platform.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** @typedef {object} Handle An open store. */

/**
 * An operation's one answer has its tag. An event has the tag 0. `text` is JSON, or a lost lease's owner.
 * @typedef {(tag: number, status: number, text: string, retryAfter: number) => void} OnAnswer
 */

/**
 * onceguard.h describes the operations.
 * @typedef {object} Addon
 * @property {(url: string, options: string, onAnswer: OnAnswer) => Promise<Handle | string>} open A
 *   string says why it cannot.
 * @property {(store: Handle) => Promise<void>} close
 * @property {(store: Handle) => void} closeNow It blocks.
 * @property {(store: Handle, tag: number, request: string) => void} claim
 * @property {(store: Handle, tag: number, id: string, owner: string, ending: number, result?: string) => void} end
 * @property {(store: Handle, tag: number, id: string, finding: string) => void} resolve
 * @property {(store: Handle, owner: string) => void} beginWork Until then, a store that closes gives
 *   the grant back.
 * @property {(store: Handle, owner: string) => number} leaseLeft
 * @property {(store: Handle) => boolean} isFlushed
 * @property {(store: Handle, keeps: boolean) => void} keepProcess
 */

/** @type {Addon | undefined} */
let addon;

export function loadAddon() {
  if (addon) return addon;
  const platform = `${process.platform}-${process.arch}`;
  const module = { exports: /** @type {Addon} */ ({}) };
  try {
    // A bundler would follow a `require`, and take the addon without its library.
    const file = join(dirname(fileURLToPath(import.meta.url)), "../../prebuilt", platform, "onceguard.node");
    if (!existsSync(file)) throw new Error(`this copy has none for ${platform}`);
    process.dlopen(module, file);
  } catch (cause) {
    throw new Error(
      `onceguard-client cannot open a store without its native library: ${/** @type {Error} */ (cause).message}. ` +
      "Use a claims service instead: run `onceguard serve --claims 127.0.0.1:8082`, and name it with `url` or " +
      "$ONCEGUARD_CLAIMS_URL. The released tarball has the library for x86-64 Linux with glibc; a bundler must " +
      "leave the package external.", { cause });
  }
  return (addon = module.exports);
}
