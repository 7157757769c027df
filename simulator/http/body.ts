import { createHash, getHashes } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { ApiError, type UploadedFile } from "../core";
import { decodeText } from "./router";

export type SentParams = Record<string, unknown>;

export interface Body {
  params: SentParams;
  upload?: UploadedFile;
}

const MAX_BODY_BYTES = 512 * 1024;
const MAX_KEPT_UPLOAD_BYTES = 16 * 1024 ** 2;

/** A repeated key becomes an array. As in PVE, `;` separates pairs too. */
export function parseForm(form: string): SentParams {
  const params = new Map<string, string | string[]>();
  for (const pair of form.split(/[&;]/).filter(Boolean)) {
    const [key = "", value = ""] = pair.split("=").map((part) => decodeText(part.replaceAll("+", " ")));
    const earlier = params.get(key);
    params.set(key, earlier === undefined ? value : [earlier, value].flat());
  }
  return Object.fromEntries(params);
}

/** The refusals that PVE's HTTP server makes from the headers alone. */
function checkFraming({ method = "", headers }: IncomingMessage): void {
  if (!["GET", "POST", "PUT", "DELETE"].includes(method)) throw new ApiError(501, `method '${method}' not available`);
  if (headers["transfer-encoding"] === "chunked") throw new ApiError(501, "chunked transfer encoding not supported");
  if (Number(headers["content-length"]) > 0 && method !== "POST" && method !== "PUT") {
    throw new ApiError(501, `Unexpected content for method '${method}'`);
  }
}

export async function readBody(request: IncomingMessage): Promise<Body> {
  checkFraming(request);
  const { method, headers } = request;
  const length = Number(headers["content-length"] ?? 0);
  const type = headers["content-type"]?.split(";")[0]?.trim() ?? "application/x-www-form-urlencoded";
  if (method !== "POST" && method !== "PUT") return { params: {} };
  if (type === "multipart/form-data") return readUpload(request);
  if (length > 0 && type !== "application/json" && type !== "application/x-www-form-urlencoded") {
    throw new ApiError(506, `upload 'Content-Type '${headers["content-type"]}' not implemented`);
  }
  if (length > MAX_BODY_BYTES) throw new ApiError(501, "for data too large");
  const content = await buffer(request);
  return {
    params: type === "application/json" ? parseJson(content.toString()) : parseForm(content.toString("latin1")),
  };
}

function parseJson(source: string): SentParams {
  let parsed: unknown;
  try {
    parsed = JSON.parse(source);
  } catch {
    const expected = "neither tag, array, object, number, string or atom";
    throw new ApiError(
      500,
      `malformed JSON string, ${expected}, at character offset ${source.length} (before "(end of string)")`,
    );
  }
  if (typeof parsed !== "object" || parsed === null || Array.isArray(parsed))
    throw new ApiError(500, "Not a HASH reference");
  return parsed as SentParams;
}

/** PVE reads the fields that come before the file, and no others. */
async function readUpload(request: IncomingMessage): Promise<Body> {
  const { Busboy } = await import("@fastify/busboy");
  const parser = new Busboy({ headers: { "content-type": request.headers["content-type"] ?? "" }, preservePath: true });
  const body: Body = { params: {} };
  let wrongField: string | undefined;
  parser.on("field", (name, value) => {
    if (!("filename" in body.params)) body.params[name] = value;
  });
  parser.on("file", (field, stream, name) => {
    const algorithm = String(body.params["checksum-algorithm"]);
    const hash = createHash(getHashes().includes(algorithm) ? algorithm : "sha256");
    const chunks: Buffer[] = [];
    let size = 0;
    body.params.filename = name;
    if (field !== "filename") wrongField = field;
    stream.on("error", () => undefined);
    stream.on("data", (chunk: Buffer) => {
      size += chunk.length;
      hash.update(chunk);
      if (size <= MAX_KEPT_UPLOAD_BYTES) chunks.push(chunk);
    });
    stream.on("end", () => {
      body.upload = {
        name,
        size,
        checksum: hash.digest("hex"),
        content: size <= MAX_KEPT_UPLOAD_BYTES ? Buffer.concat(chunks) : undefined,
      };
    });
  });
  await pipeline(request, parser).catch(() => {
    throw new ApiError(501, "upload failed");
  });
  if (wrongField) throw new ApiError(501, `wrong field name '${wrongField}' for file upload, expected 'filename'`);
  return body;
}
