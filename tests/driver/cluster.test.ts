import { OtherClusterError, checkCluster, enterCluster } from "../../provider/lifecycle/cluster";
import { ApiError } from "../../provider/pve";
import { fakePve } from "../guest-engine/support";
import { contextOf, ledgerOf } from "./support";

const ROUTE = "/nodes/localhost/certificates/info";
const [ONE, TWO] = ["https://pve1:8006", "https://pve2:8006"];
const recorded = { endpoint: ONE, authority: "AA" };

const refusing = (status) => () => {
  throw new ApiError({ request: { method: "GET", path: ROUTE }, status, reason: "no" });
};

/** Gives a function that makes the context, as each test needs a run of its own. */
const at =
  (endpoints, answer, acceptMoveTo = undefined) =>
  () => {
    const certificates = [
      { filename: "pve-ssl.pem", fingerprint: "node" },
      { filename: "pve-root-ca.pem", fingerprint: answer },
    ];
    const pve = fakePve({ [ROUTE]: typeof answer === "function" ? answer : certificates });
    return Object.assign(contextOf({ pve, settings: { endpoints, acceptMoveTo } }), { reads: pve.reads });
  };

test.each([
  ["the same endpoint in another spelling", recorded, at(["pve1"], "BB"), 0],
  ["the former endpoint as a fallback", recorded, at(["pve2", "pve1"], "BB"), 0],
  ["another name of the same cluster", recorded, at(["pve2"], "AA"), 1],
  ["a move that was accepted", recorded, at(["pve2", "pve3"], "BB", "pve2"), 0],
  ["state that names no cluster", undefined, at(["pve2"], "BB"), 0],
])("%s passes", async (_, mark, connect, requests) => {
  const context = connect();
  await checkCluster(context, mark);
  expect(context.reads).toHaveLength(requests);
});

test.each([
  ["another endpoint and authority", recorded, at(["pve2"], "BB")],
  ["a move that was accepted for a third cluster", recorded, at(["pve2"], "BB", "pve3")],
  ["another endpoint whose authority cannot be read", recorded, at(["pve2"], refusing(403))],
  ["another endpoint, where neither authority is known", { endpoint: ONE }, at(["pve2"], refusing(404))],
])("%s is another cluster", async (_, mark, connect) => {
  const error = await checkCluster(connect(), mark).catch((error) => error);
  expect(error).toBeInstanceOf(OtherClusterError);
  expect(error.message).toMatch(
    new RegExp(
      `at ${ONE}, and ${TWO} is another.*Nothing was read.*PROXMOX_VE_ACCEPT_MOVE_TO=${TWO} pulumi up --refresh`,
    ),
  );
});

test.each([401, 500, 595])("the status %i is no answer about the authority", (status) =>
  expect(enterCluster(at(["pve1"], refusing(status))(), ledgerOf("1"))).rejects.toBeInstanceOf(ApiError),
);

test.each([
  ["state that names no cluster gains it", undefined, at(["pve1", "pve2"], "AA"), undefined, recorded],
  ["an update does not look for a reinstall", recorded, at(["pve1"], "BB"), undefined, recorded],
  [
    "a refresh follows a reinstall",
    recorded,
    at(["pve1"], "BB"),
    { refreshing: true },
    { endpoint: ONE, authority: "BB" },
  ],
  ["a new name is recorded", recorded, at(["pve2"], "AA"), undefined, { endpoint: TWO, authority: "AA" }],
  ["an accepted move is recorded", recorded, at(["pve2"], "BB", TWO), undefined, { endpoint: TWO, authority: "BB" }],
  ["a proxy may hide the authority", undefined, at(["pve1"], refusing(403)), undefined, { endpoint: ONE }],
])("%s", async (_, cluster, connect, options, expected) => {
  const ledger = ledgerOf("1", { cluster });
  await enterCluster(connect(), ledger, options);
  expect(ledger.cluster).toEqual(expected);
});

test("another cluster is never recorded", async () => {
  const ledger = ledgerOf("1", { cluster: recorded });
  await expect(enterCluster(at(["pve2"], "BB")(), ledger, { refreshing: true })).rejects.toBeInstanceOf(
    OtherClusterError,
  );
  expect(ledger.cluster).toEqual(recorded);
});

test("the authority is asked for once in a run", async () => {
  const context = at(["pve1"], "AA")();
  for (const id of ["1", "2"]) await enterCluster(context, ledgerOf(id));
  expect(context.reads).toEqual([ROUTE]);
});
