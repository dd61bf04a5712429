import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import ts from "typescript";

const file = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

test("index.d.ts is what `npm run declarations` writes", () => {
  const { config } = ts.readConfigFile(file("tsconfig.json"), ts.sys.readFile);
  const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, file(""));
  const emitting = { ...options, noEmit: false, declaration: true, emitDeclarationOnly: true };
  let generated = "";
  ts.createProgram(fileNames, { ...emitting, outDir: file("unused") })
    .emit(undefined, (_, text) => (generated = text));
  assert.equal(readFileSync(file("src/index.d.ts"), "utf8"), generated);
});
