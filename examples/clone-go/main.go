package main

import (
	"cmp"
	"fmt"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
	"pulumi-proxmox/sdk/go/proxmox"
)

func main() {
	pulumi.Run(func(ctx *pulumi.Context) error {
		template := cmp.Or(config.Get(ctx, "template"), "ubuntu-2404")

		pool, err := proxmox.NewPool(ctx, "workers", nil)
		if err != nil {
			return err
		}

		// Firmware, display, disks and network cards come from the template, and are never drift.
		var vmIds, macAddresses pulumi.Array
		for n := 1; n <= 3; n++ {
			worker, err := proxmox.NewVirtualMachine(ctx, fmt.Sprintf("worker-%d", n), &proxmox.VirtualMachineArgs{
				Clone:         proxmox.VirtualMachineCloneArgs{Name: pulumi.String(template)},
				Pool:          pool.Name,
				Cpu:           proxmox.VirtualMachineCpuArgs{Cores: pulumi.Int(2)},
				Memory:        proxmox.VirtualMachineMemoryArgs{Size: pulumi.String("2G")},
				StopOnDestroy: pulumi.Bool(true),
			})
			if err != nil {
				return err
			}
			vmIds = append(vmIds, worker.VmId)
			macAddresses = append(macAddresses, worker.Networks.MapIndex(pulumi.String("net0")).MacAddress())
		}

		ctx.Export("vmIds", vmIds)
		ctx.Export("macAddresses", macAddresses)
		return nil
	})
}
