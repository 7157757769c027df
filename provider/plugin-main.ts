import { setFlagsFromString } from "node:v8";
import { catalogue } from "./catalogue";
import { Provider } from "./lifecycle";
import { serve } from "./plugin/server";
import { version } from "./version";

serve(version, process.argv.slice(2), (host) => new Provider(catalogue, host));

// V8 lets the heap grow fourfold between collections, which is mostly garbage in a long run. Twofold will do.
// It waits until start-up is over, as a changed flag makes V8 reject its caches of compiled code.
setTimeout(() => setFlagsFromString("--heap-growing-percent=100"), 3000).unref();
