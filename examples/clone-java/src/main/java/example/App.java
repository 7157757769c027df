package example;

import com.pulumi.Pulumi;
import com.pulumi.core.Output;
import com.pulumi.proxmox.Pool;
import com.pulumi.proxmox.VirtualMachine;
import com.pulumi.proxmox.VirtualMachineArgs;
import com.pulumi.proxmox.inputs.VirtualMachineCloneArgs;
import com.pulumi.proxmox.inputs.VirtualMachineCpuArgs;
import com.pulumi.proxmox.inputs.VirtualMachineMemoryArgs;
import java.util.ArrayList;

public class App {
    public static void main(String[] args) {
        Pulumi.run(context -> {
            var template = context.config().get("template").orElse("ubuntu-2404");
            var pool = new Pool("workers");
            var vmIds = new ArrayList<Output<Integer>>();
            var macAddresses = new ArrayList<Output<String>>();

            // Firmware, display, disks and network cards come from the template, and are never drift.
            for (var n = 1; n <= 3; n++) {
                var worker = new VirtualMachine("worker-" + n, VirtualMachineArgs.builder()
                    .clone_(VirtualMachineCloneArgs.builder().name(template).build())
                    .pool(pool.name())
                    .cpu(VirtualMachineCpuArgs.builder().cores(2).build())
                    .memory(VirtualMachineMemoryArgs.builder().size("2G").build())
                    .stopOnDestroy(true)
                    .build());
                vmIds.add(worker.vmId());
                macAddresses.add(worker.networks().applyValue(cards -> cards.get("net0").macAddress()));
            }

            context.export("vmIds", Output.all(vmIds));
            context.export("macAddresses", Output.all(macAddresses));
        });
    }
}
