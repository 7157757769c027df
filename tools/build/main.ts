import { refreshNodeSdk } from "../generate/generate";
import { inRoot } from "../paths";
import { withLock } from "../support/lock";
import { script } from "../support/script";
import { buildPrograms } from "./programs";
import { buildQuickStart } from "./quick-start";
import { buildSdk } from "./sdk";
import { buildTesting } from "./testing";

// Without --follow-schema this needs nothing but npm, which an install from git relies on.
script((args) =>
  withLock(inRoot(".cache/build.lock"), async () => {
    if (args.includes("--follow-schema")) await refreshNodeSdk();
    await Promise.all([buildPrograms(), buildSdk(), buildTesting(), buildQuickStart()]);
  }),
);
