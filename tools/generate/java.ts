import { publication } from "../../provider/repository";
import { version } from "../../provider/version";
import { javaSdkVersion } from "../toolchain/pins";
import type { Files } from "./sdks";

const pom = `<?xml version="1.0" encoding="UTF-8"?>
<!-- Written by "make generate". Do not edit. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>${publication.mavenGroup}</groupId>
  <artifactId>proxmox</artifactId>
  <version>${version}</version>
  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>com.pulumi</groupId>
      <artifactId>pulumi</artifactId>
      <version>${javaSdkVersion}</version>
    </dependency>
    <dependency>
      <groupId>com.google.code.findbugs</groupId>
      <artifactId>jsr305</artifactId>
      <version>3.0.2</version>
    </dependency>
    <dependency>
      <groupId>com.google.code.gson</groupId>
      <artifactId>gson</artifactId>
      <version>2.8.9</version>
    </dependency>
  </dependencies>
</project>
`;

/** Pulumi's generator knows only Gradle, whose build would also write the two files that name the plugin. */
export function mavenFiles(): Files {
  const resources = "src/main/resources/com/pulumi/proxmox";
  const plugin = { resource: true, name: "proxmox", version, server: publication.pluginDownloadURL };
  return new Map([
    ["pom.xml", pom],
    [`${resources}/version.txt`, version],
    [`${resources}/plugin.json`, `${JSON.stringify(plugin)}\n`],
  ]);
}
