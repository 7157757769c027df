import { posix } from "node:path";
import { unescape } from "node:querystring";
import { type ValueType, type Values, field, flag, oneOf, setting, text } from "../../../fields";
import type { Difference, Inspection, Ledger } from "../../../lifecycle";
import { type Pve, url as apiPath } from "../../../pve";
import { InputProblem } from "../placement";
import { findAppliance } from "./appliances";
import { slotAt } from "./arrival";
import { checksum, parseChecksum } from "./checksum";
import { fetchChecksum } from "./checksum-list";
import { type Remote, deliverByTask, downloadUrl, needsProvider, probeUrl } from "./fetching";
import { CHOSEN, fileFields, fileKind, isEdited } from "./kind";
import { type Naming, nameFile, unpacking } from "./naming";

const webAddress: ValueType<string> = {
  ...text,
  problem: (value) =>
    /^https?:\/\/\S+$/.test(value) && URL.canParse(value)
      ? undefined
      : "must be an http:// or https:// URL without white space",
};

const fields = {
  url: setting(webAddress, "What to fetch."),
  appliance: setting(
    text,
    "A container template of PVE's catalogue, in place of `url`: a package such as `debian-13-standard`, taken at its newest, or a file's whole name.",
  ),
  checksum: setting(
    checksum,
    "The digest of the file as it is served, before it is unpacked. Its length tells the algorithm.",
  ),
  checksumUrl: setting(
    webAddress,
    "A list such as `SHA256SUMS` with a line for the file, in place of `checksum`. The machine that runs Pulumi reads it before each download.",
  ),
  compression: setting(
    oneOf("gz", "xz", "zst", "bz2", "lzo", "none"),
    "How the file is compressed; it is stored unpacked. If omitted, the URL's ending tells, and container templates stay packed.",
  ),
  verifyCertificates: setting(flag, "Check the web server's certificate.", { absent: true }),
  content: field(
    "content",
    oneOf("iso", "vztmpl", "import"),
    "What the file is for. If omitted, the names' endings tell, and `.img` is a disk image to import.",
    CHOSEN,
  ),
  ...fileFields,
  overwrite: setting(
    flag,
    "Take the place of a file of this name that the stack did not make, and undo changes made on the node.",
    { absent: false },
  ),
};
type Inputs = Values<typeof fields>;

const sourceName = (url: string): string => posix.basename(new URL(url).pathname);
const naming = (inputs: Inputs, pulumiName: string): Naming =>
  nameFile(inputs, pulumiName, sourceName(inputs.url ?? ""));

async function remoteOf(pve: Pve, { url = "", checksum, checksumUrl, verifyCertificates }: Inputs): Promise<Remote> {
  const listed = checksumUrl && (await fetchChecksum(pve, checksumUrl, unescape(sourceName(url)), verifyCertificates));
  return { url, checksum: listed || parseChecksum(checksum), verifyCertificates };
}

const needsRestoring = ({ overwrite, url, appliance }: Inputs, ledger: Readonly<Ledger>): boolean =>
  Boolean(overwrite && (url ?? appliance)) && isEdited(ledger);

/** The input that makes it another file. Under one checksum, another URL is only another mirror. */
function changedSource(
  { inputs, isUnknown }: Inspection<typeof fields>,
  before: Inputs,
  { filename = "" }: Ledger["live"],
): string | undefined {
  if (inputs.appliance !== undefined)
    return filename === inputs.appliance || filename.startsWith(`${inputs.appliance}_`) ? undefined : "appliance";
  // An import knows no source, and takes the program's word for it.
  if ((before.url ?? before.appliance) === undefined) return undefined;
  const unknown = ["url", "appliance", "checksum", "compression"].find(isUnknown);
  if (unknown !== undefined || inputs.url === undefined) return unknown;
  if (before.url === undefined) return "url";
  const [now, earlier] = [inputs, before].map((values) => unpacking(values, sourceName(values.url ?? "")).compression);
  const digest = parseChecksum(inputs.checksum)?.digest;
  if (digest === undefined && inputs.url !== before.url) return "url";
  if (digest !== undefined && digest !== parseChecksum(before.checksum)?.digest) return "checksum";
  return now === earlier ? undefined : "compression";
}

export const download = fileKind("storage:Download", {
  description:
    "A file that a node fetches from the web: an ISO, a container template or a disk image. Images named `.img` and " +
    "compressed ones end up ready for a disk's `importFrom`; without the provider's `ssh`, those that PVE cannot unpack pass through the machine that runs Pulumi.",
  example: `new proxmox.storage.Download("ubuntu-2404", {
  node: "pve1",
  storage: "local",
  url: "https://cloud-images.ubuntu.com/noble/current/noble-server-cloudimg-amd64.img",
});`,
  importId: "pve1/local:import/ubuntu-2404.qcow2",
  fields,
  sources: ["url", "appliance"],
  validate({ inputs, isStated, refuse }) {
    if (isStated("checksum") && isStated("checksumUrl"))
      refuse("checksumUrl", "cannot stand beside checksum. Give one of the two.");
    if (!isStated("appliance")) return;
    for (const path of ["name", "checksum", "checksumUrl", "compression"].filter(isStated))
      refuse(path, "comes from PVE's catalogue for an appliance. Leave it out.");
    if ((inputs.content ?? "vztmpl") !== "vztmpl") refuse("content", 'is "vztmpl" for an appliance. Leave it out.');
  },
  differences(inspection, ledger, oldInputs): Difference[] {
    const path = changedSource(inspection, oldInputs, ledger.live);
    if (path) return [{ path, replace: true }];
    return needsRestoring(inspection.inputs, ledger) ? [{ path: "size" }] : [];
  },
  isStale: ({ inputs, ledger }) => needsRestoring(inputs, ledger),
  async review({ pve, preview }, { inputs, ledger, creating, refuse, markUnknown, disrupt }) {
    if (creating && preview && inputs.url && inputs.checksumUrl) {
      await remoteOf(pve, inputs).catch((error: unknown) => {
        if (!(error instanceof InputProblem)) throw error;
        refuse(error.path, error.message);
      });
    }
    if (!needsRestoring(inputs, ledger)) return;
    markUnknown("size");
    markUnknown("revision");
    disrupt(
      "edited",
      "overwrite",
      `is set, so ${ledger.live.volid} is downloaded again and the change that was made to it on the node is lost.`,
    );
  },
  async naming({ pve }, inputs, pulumiName) {
    const { appliance, name = appliance, node } = inputs;
    return appliance && name
      ? { content: "vztmpl", names: [await findAppliance(pve, name, node)] }
      : naming(inputs, pulumiName);
  },
  async probe({ pve }, { url, verifyCertificates }, to) {
    if (url !== undefined && !needsProvider(to)) await probeUrl(pve, to.node, { url, verifyCertificates });
  },
  async transfer(context, { inputs }, to) {
    const { pve } = context;
    if (inputs.appliance === undefined) {
      const remote = await remoteOf(pve, inputs).catch((error: unknown) => {
        throw error instanceof InputProblem ? new Error(`checksumUrl ${error.message}`) : error;
      });
      return { ...(await downloadUrl(context, remote, to)), contentId: remote.checksum?.digest };
    }
    const slot = slotAt(to, to.content, to.names[0] ?? "");
    const options = { label: `downloading ${slot.name}`, stopOnAbort: true };
    await deliverByTask(pve, slot, to.overwrite, () =>
      pve.task("POST", apiPath`/nodes/${slot.node}/aplinfo`, { storage: slot.storage, template: slot.name }, options),
    );
    return { ...slot, contentId: slot.name };
  },
});
