#!/usr/bin/env node
// Starts the bundle of the same name. The engine starts the plugin twice for each `pulumi up`, so what V8 compiled is
// kept beside the bundle. Where that cannot be written, every start compiles anew.
"use strict";
const fs = require("node:fs");
const { Script } = require("node:vm");

const bundle = `${__filename}.js`;

// Bun keeps a cache of its own.
if (process.versions.bun) require(bundle);
else runWithCache();

function runWithCache() {
  // The bundle is ASCII, and opens with a comment that holds its digest: V8 itself checks only the source's length.
  const source = fs.readFileSync(bundle, "latin1");
  const cache = `${__filename}.${source.slice(3, 19)}.${process.version}-${process.arch}.cache`;
  const cachedData = attempt(() => fs.readFileSync(cache));
  const script = new Script(`(function (require, module, __filename, __dirname) {${source}\n})`, {
    filename: bundle,
    cachedData,
  });
  script.runInThisContext()(require, module, bundle, __dirname);
  if (cachedData && !script.cachedDataRejected) return;

  // After a moment, the functions that the first requests need have been compiled too.
  const timer = setTimeout(save, 2000).unref();
  process.once("exit", save);
  function save() {
    clearTimeout(timer);
    process.off("exit", save);
    attempt(() => {
      fs.accessSync(__dirname, fs.constants.W_OK);
      const partial = `${__filename}.${process.pid}.cache`;
      fs.writeFileSync(partial, script.createCachedData());
      fs.renameSync(partial, cache);
    });
  }
}

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}
