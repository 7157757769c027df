import { randomBytes } from "node:crypto";
import { ApiError, failure, needs, route, UPLOAD_HANDLER_MS } from "../core";
import { destination, hasRoom, incomingParams, inspect, verifyChecksum } from "./incoming";
import { storagesOf } from "./storages";
import { volumesOf } from "./volumes";

export const uploadRoute = route(
  "POST /nodes/{node}/storage/{storage}/upload",
  { params: incomingParams, allow: needs("/storage/{storage}", "Datastore.AllocateTemplate") },
  async ({ cluster, caller, node, entryNode, params, upload }) => {
    const { content, checksum, "checksum-algorithm": algorithm = "sha256" } = params;
    const fields = Object.keys(params);
    if (fields.indexOf("checksum") < fields.indexOf("checksum-algorithm")) throw new ApiError(400, "Bad Request");
    const storage = storagesOf(cluster).active(params.storage, node);
    if (!storage.path) throw failure(`can't upload to storage type '${storage.type}'`);
    if (!upload) throw failure("missing temporary file name");
    const volid = destination(storage, content, params.filename);
    if (!storage.content.includes(content))
      throw failure(`storage '${storage.id}' does not support '${content}' content`);

    // The handler reaches another node by SSH before it answers.
    const relayMs = node === entryNode ? 0 : cluster.duration("upload-ssh", 0);
    await cluster.sleep(relayMs);
    if (cluster.profile.proxyTimeout && relayMs > UPLOAD_HANDLER_MS) throw failure("temporary file does not exist");
    const volumes = volumesOf(cluster);
    const temporary = `/var/tmp/pveupload-${randomBytes(16).toString("hex")}`;
    const target = volumes.path(volid);
    const command =
      node === entryNode
        ? `cp -- ${temporary} ${target}`
        : `/usr/bin/scp -p -- ${temporary} [${cluster.node(node).address}]:${target}`;
    // The node that received the file runs the task, whichever the path names.
    return cluster.tasks.start({ node: entryNode, type: "imgcopy", id: "", user: caller.id }, async (task) => {
      task.log(`starting file import from: ${temporary}`);
      if (checksum !== undefined) verifyChecksum(task, upload.checksum, checksum);
      const file = { size: upload.size, bytes: upload.content, checksums: { [algorithm]: upload.checksum } };
      const contents = inspect(task, file, volid, temporary);
      task.log(`target node: ${node}\ntarget file: ${target}\nfile size is: ${upload.size}\ncommand: ${command}`);
      if (storage.readOnly)
        throw failure(`import failed: cp: cannot create regular file '${target}': Read-only file system`);
      // The copy goes straight over the old file, so a failure from here on leaves neither.
      volumes.remove(volumes.find(node, volid));
      await task.spend("imgcopy", 150);
      if (!hasRoom(cluster, node, storage, upload.size)) {
        throw failure(`import failed: cp: error writing '${target}': No space left on device`);
      }
      volumes.add(node, volid, contents);
      task.log("finished file import successfully");
    });
  },
);
