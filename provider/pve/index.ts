/*
 * The client of PVE's API: login, TLS, quorum, retries, tasks and VMIDs. It knows nothing of Pulumi, and uses no other
 * folder.
 */
export type * from "./api";
export { fetchCertificate, type CertificateReport } from "./certificates";
export {
  isBusy,
  isDigestMismatch,
  isForbidden,
  isGuestLocked,
  isLockTimeout,
  isNodeDown,
  isVmIdTaken,
  lackedQuorum,
} from "./classify";
export { systemClock } from "./clock";
export { Cluster } from "./cluster";
export { parseEndpoint, type Endpoint } from "./endpoint";
export {
  ApiError,
  NodeOfflineError,
  NoQuorumError,
  PveError,
  TaskError,
  UnknownOutcomeError,
  WaitTimeoutError,
} from "./errors";
export { isMissing } from "./missing";
export { grantAdvice } from "./privileges";
export { settingsFromEnvironment, settingsProblems, type SettingsProblem } from "./settings";
export { parseUpid } from "./upid";
export { url } from "./url";
export { atLeast } from "./version";
export { lookThenRetry, needsALook } from "./retry";
export { deniesQuorum, HA_STATUS } from "./membership";
