import { Readable } from "node:stream";
import { PveError } from "./errors";
import type { Request } from "./request";

export interface Body {
  data: string | Readable;
  headers: Record<string, string>;
  /** Set if the request failed for want of its file, not of the network. */
  failure?: Error;
  onChunk?: () => void;
  release?: () => void;
}

/** Streams a file as PVE wants it: the fields in order, the file last, and the length known beforehand. */
export async function multipartBody(upload: NonNullable<Request["upload"]>): Promise<Body> {
  const { fields, fileName, size } = upload;
  if (/["\\\p{Cc}]/u.test(fileName)) {
    throw new PveError(`The file name ${JSON.stringify(fileName)} holds a quote, a backslash or a control character.`);
  }
  const { default: FormData } = await import("form-data");
  const form = new FormData();
  const content = Readable.from(measured(), { objectMode: false });
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  // form-data takes a known length of 0 for none.
  form.append("filename", size === 0 ? Buffer.alloc(0) : content, {
    filename: fileName,
    knownLength: size,
    contentType: "application/octet-stream",
  });
  const body: Body = {
    data: form,
    headers: { ...form.getHeaders(), "Content-Length": String(form.getLengthSync()) },
    release: () => content.destroy(),
  };
  return body;

  async function* measured(): AsyncGenerator<Buffer> {
    let sent = 0;
    try {
      for await (const chunk of upload.open() as AsyncIterable<Buffer | string>) {
        const bytes = typeof chunk === "string" ? Buffer.from(chunk) : chunk;
        sent += bytes.length;
        if (sent > size) break;
        yield bytes;
        body.onChunk?.();
        upload.onProgress(sent);
      }
      if (sent !== size)
        throw new PveError(`${fileName} is no longer ${size} bytes long. Run again once it has stopped changing.`);
    } catch (error) {
      body.failure = error as Error;
      throw error;
    }
  }
}
