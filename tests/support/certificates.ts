import { generate } from "selfsigned";

/** A certificate for one name, signed by `signer` or else by itself. */
export async function makeCertificate(name: string, signer?: { key: string; cert: string }) {
  const made = await generate([{ name: "commonName", value: name }], {
    keyType: "ec",
    algorithm: "sha256",
    ca: signer,
    extensions: [
      { name: "basicConstraints", cA: signer === undefined },
      { name: "subjectAltName", altNames: [{ type: 2, value: name }] },
    ],
  });
  return { key: made.private, cert: made.cert };
}
