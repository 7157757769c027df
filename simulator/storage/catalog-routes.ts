import { createHash } from "node:crypto";
import { allOf, anyUser, badParams, defineState, failure, needs, required, route, text } from "../core";
import { dataOf } from "./data";
import { acceptExisting, logDots } from "./download-routes";
import { normalizeName } from "./incoming";
import { storageId } from "./options";
import { storagesOf } from "./storages";
import { volumesOf } from "./volumes";

export interface Appliance {
  package: string;
  version: string;
  os: string;
  /** The file's name. */
  template: string;
}

const appliance = (name: string, version: string, compression: string): Appliance => ({
  package: name,
  version,
  os: name.replace(/-[a-z]+$/, ""),
  template: `${name}_${version}_amd64.tar.${compression}`,
});

/** What `pveam available` lists. Nothing is fetched for these, nor for OCI images: each file is a short stand-in. */
export const appliancesOf = defineState(() => [
  appliance("alpine-3.22-default", "20250617", "xz"),
  appliance("debian-12-standard", "12.12-1", "zst"),
  appliance("debian-13-standard", "13.1-2", "zst"),
  appliance("rockylinux-9-default", "20240912", "xz"),
  appliance("ubuntu-22.04-standard", "22.04-1", "zst"),
  appliance("ubuntu-24.04-standard", "24.04-2", "zst"),
]);

const standIn = (name: string): string => `A simulated root file system: ${name}\n`;
const sha512sum = (template: string): string => createHash("sha512").update(standIn(template)).digest("hex");
const location = (template: string): string => `http://download.proxmox.com/images/system/${template}`;
const mayAddTemplates = needs("/storage/{storage}", "Datastore.AllocateTemplate");
const REFERENCE = /([a-zA-Z\d.-]+(:\d+)?\/)?[a-z\d][a-z\d._/-]*:\w[\w.-]{0,127}/;

export const catalogRoutes = [
  route("GET /nodes/{node}/aplinfo", { allow: anyUser }, ({ cluster }) =>
    appliancesOf(cluster).map((entry) => ({
      ...entry,
      type: "lxc",
      section: "system",
      architecture: "amd64",
      location: location(entry.template),
      sha512sum: sha512sum(entry.template),
    })),
  ),

  route(
    "POST /nodes/{node}/aplinfo",
    { params: { storage: required(storageId), template: required(text({ maxLength: 255 })) }, allow: mayAddTemplates },
    ({ cluster, node, params, task }) => {
      const { template } = params;
      if (!appliancesOf(cluster).some((entry) => entry.template === template))
        throw badParams({ template: "no such template" });
      const storage = storagesOf(cluster).enabled(params.storage, node);
      if (!storage.holds("vztmpl")) throw failure(`storage '${storage.id}' does not support templates`);
      const volumes = volumesOf(cluster);
      const volid = `${storage.id}:vztmpl/${template}`;
      const path = volumes.path(volid);
      return task("download", template, async (task) => {
        task.log(`downloading ${location(template)} to ${path}`);
        const existing = volumes.find(node, volid);
        if (existing) return acceptExisting(task, path, existing.data, "sha512", sha512sum(template));
        await logDots(task, standIn(template).length);
        volumes.add(node, volid, { data: dataOf(standIn(template)) });
        task.log(`download of '${location(template)}' to '${path}' finished`);
      });
    },
  ),

  route(
    "POST /nodes/{node}/storage/{storage}/oci-registry-pull",
    {
      params: {
        storage: storageId,
        reference: required(text({ pattern: REFERENCE })),
        filename: text({ minLength: 1, maxLength: 255 }),
      },
      allow: allOf(mayAddTemplates, needs("/nodes/{node}", "Sys.AccessNetwork")),
      only: 9,
    },
    ({ cluster, node, params, task }) => {
      const storage = storagesOf(cluster).enabled(params.storage, node);
      if (!storage.path) throw failure(`can't upload to storage type '${storage.type}', not a file based storage!`);
      if (!storage.holds("vztmpl"))
        throw failure(`storage '${storage.id}' is not configured for content-type 'vztmpl'`);
      const name = `${normalizeName(params.filename ?? params.reference)}.tar`;
      const volid = `${storage.id}:vztmpl/${name}`;
      if (volumesOf(cluster).find(node, volid)) throw failure(`refusing to override existing file '${name}'`);
      return task("ociregistrypull", name, async (task) => {
        task.log("Getting image source signatures");
        await task.spend("ociregistrypull", 2000);
        task.log("Writing manifest to image destination");
        volumesOf(cluster).add(node, volid, { data: dataOf(standIn(params.reference)) });
      });
    },
  ),
];
