import { catalogue } from "./catalogue";
import { Provider } from "./lifecycle";
import { serve } from "./plugin/server";
import { version } from "./version";

serve(version, process.argv.slice(2), (host) => new Provider(catalogue, host));
