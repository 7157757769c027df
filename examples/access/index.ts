import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const pool = new proxmox.Pool("web-team");
const poolPath = pulumi.interpolate`/pool/${pool.name}`;

// People get their rights through a group.
const team = new proxmox.access.Group("web-team", { comment: "Runs the web servers" });
new proxmox.access.Acl("team-on-pool", { path: poolPath, role: "PVEVMAdmin", group: team.name });

new proxmox.access.User("dev@pve", {
  email: "dev@example.com",
  groups: [team.name],
  password: new pulumi.Config().getSecret("password"),
});

// CI may only restart the team's guests. A token has the rights that both it and its user are granted.
const restarter = new proxmox.access.Role("Restarter", { privileges: ["VM.Audit", "VM.PowerMgmt"] });
const ci = new proxmox.access.User("web-ci@pve", { groups: [team.name] });
const token = new proxmox.access.Token("restart", { user: ci.name, comment: "Restarts guests after a release" });
new proxmox.access.Acl("ci-on-pool", { path: poolPath, role: restarter.name, token: token.fullId });

// Read it with: pulumi stack output apiToken --show-secrets
export const apiToken = token.apiToken;
