import { type CertificateReport, type ConnectionSettings, parseEndpoint } from "../../pve";
import { Trust } from "../../pve/trust";
import { type Finding, fromError, ok, warning } from "./finding";

const DAY_MS = 86_400_000;
const NOTICE_DAYS = 14;

export async function checkCertificate(
  settings: ConnectionSettings,
  endpoint: string,
  report: CertificateReport,
): Promise<Finding> {
  const { fingerprint, subject, expires } = report;
  try {
    (await new Trust(settings).connect(parseEndpoint(endpoint))).destroy();
  } catch (error) {
    return fromError(error);
  }
  if (settings.insecure) {
    return warning(
      "insecure is set, so whoever can intercept the connection gets your login.",
      `If \`pvenode cert info\` on the node shows this fingerprint, pin it and unset insecure:\n  pulumi config set --path 'proxmox:fingerprints[0]' ${fingerprint}`,
    );
  }
  const day = expires.toISOString().slice(0, 10);
  if (expires.getTime() - Date.now() > NOTICE_DAYS * DAY_MS) return ok(`${subject} is trusted, and valid until ${day}`);
  return warning(
    `${subject} is trusted, but its last day is ${day}.`,
    "Renew it on the node, with `pvecm updatecerts --force` or `pvenode acme cert renew`, and pin the new one if you pin.",
  );
}
