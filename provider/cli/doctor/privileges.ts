import { atLeast, grantAdvice, type Pve } from "../../pve";
import { type Finding, ok, problem, warning } from "./finding";

interface Ability {
  what: string;
  privileges: string[];
  /** Where a grant counts. The first is the one to suggest. */
  under: string[];
}

const CONFIG = ["CDROM", "CPU", "Cloudinit", "Disk", "HWType", "Memory", "Network", "Options"].map(
  (part) => `VM.Config.${part}`,
);
const GUESTS = ["/vms", "/pool"];

function abilities(version: string): Ability[] {
  return [
    { what: "see guests", privileges: ["VM.Audit"], under: GUESTS },
    { what: "create, clone and destroy guests", privileges: ["VM.Allocate", "VM.Clone"], under: GUESTS },
    { what: "configure guests", privileges: CONFIG, under: GUESTS },
    { what: "start and stop guests", privileges: ["VM.PowerMgmt"], under: GUESTS },
    {
      what: "read guests' addresses",
      privileges: [atLeast(version, "9.0") ? "VM.GuestAgent.Audit" : "VM.Monitor"],
      under: GUESTS,
    },
    { what: "make disks", privileges: ["Datastore.AllocateSpace"], under: ["/storage"] },
    { what: "connect guests to a bridge", privileges: ["SDN.Use"], under: ["/sdn"] },
    { what: "see which pool a guest is in", privileges: ["Pool.Audit"], under: ["/pool"] },
  ];
}

const listed = new Intl.ListFormat("en-GB");

/** A login may be meant for less than managing guests, so a gap is only a warning. */
export async function checkPrivileges(pve: Pve): Promise<Finding[]> {
  const byPath = Object.entries(await pve.get<Record<string, object>>("/access/permissions"));
  const isHeld = (privilege: string, under: string[]): boolean =>
    byPath.some(([path, held]) => privilege in held && under.some((root) => `${path}/`.startsWith(`${root}/`)));
  const gaps = abilities((await pve.version()).version)
    .map((ability) => ({
      ...ability,
      privileges: ability.privileges.filter((privilege) => !isHeld(privilege, ability.under)),
    }))
    .filter(({ privileges }) => privileges.length > 0);
  if (gaps.length === 0) return [ok("The login can clone, configure, start and destroy guests")];

  // The first line of the advice offers the privileges as alternatives; here all are needed.
  const grant = (path: string, privileges: string[]): string =>
    grantAdvice(pve.principal, path, privileges).replace(/^.*/, "Run on a PVE node:");
  if (byPath.length === 0) {
    return [
      problem(
        `${pve.principal} has no privileges at all.`,
        grant(
          "/",
          gaps.flatMap(({ privileges }) => privileges),
        ),
      ),
    ];
  }
  return [...new Set(gaps.map(({ under }) => under[0] ?? "/"))].map((path) => {
    const here = gaps.filter(({ under }) => under[0] === path);
    const lacking = here.flatMap(({ privileges }) => privileges);
    return warning(
      `${pve.principal} cannot ${here.map(({ what }) => what).join(", nor ")}: it lacks ${listed.format(lacking)}.`,
      grant(path, lacking),
    );
  });
}
