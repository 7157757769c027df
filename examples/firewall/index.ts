import * as pulumi from "@pulumi/pulumi";
import * as proxmox from "pulumi-proxmox";

const config = new pulumi.Config();
/** The network that you run Pulumi from. From anywhere but there and the nodes' own subnet, the API is then closed. */
const adminNetwork = config.require("adminNetwork");
/** A guest that serves the web. Its NIC needs `firewall: true`. */
const vmId = config.requireNumber("vmId");

const office = new proxmox.firewall.Alias("office", { cluster: true, cidr: adminNetwork });
const admins = new proxmox.firewall.IpSet("admins", { cluster: true, entries: [{ cidr: office.name }] });
const fromAdmins = pulumi.interpolate`+${admins.name}`;

const clusterRules = new proxmox.firewall.RuleSet("cluster", {
  cluster: true,
  rules: [
    { direction: "in", action: "ACCEPT", protocol: "tcp", destinationPort: "8006", source: fromAdmins, comment: "API" },
    { direction: "in", action: "ACCEPT", macro: "SSH", source: fromAdmins },
  ],
});
// The rules that admit the API are in place before the firewall goes on, and stay until it is off again.
new proxmox.firewall.Options("cluster", { cluster: true, enabled: true }, { dependsOn: clusterRules });

const web = new proxmox.firewall.SecurityGroup("web", {
  comment: "Web servers",
  rules: [
    { direction: "in", action: "ACCEPT", macro: "Ping" },
    { direction: "in", action: "ACCEPT", protocol: "tcp", destinationPort: "80,443" },
  ],
});
const guestRules = new proxmox.firewall.RuleSet("guest", {
  vmId,
  rules: [{ securityGroup: web.name }, { direction: "in", action: "ACCEPT", macro: "SSH", source: fromAdmins }],
});
new proxmox.firewall.Options("guest", { vmId, enabled: true, policyIn: "DROP" }, { dependsOn: guestRules });
