"""RVTools' tabs vHost and vInfo. A column's second title is the one that its option -DBColumnNames gives."""

from collections import Counter

from scheduler.exception import InvalidRequest
from scheduler.frontends.cli.files import cells
from scheduler.frontends.cli.files.exports.sheet import Row, Sheet
from scheduler.frontends.cli.files.inventory import ListedCloud, remark_on, without_empty
from scheduler.frontends.cli.terminal import note

_ADVICE = "export the whole tab from RVTools"
_is_running = cells.one_of({"poweredOn": True, "poweredOff": False, "suspended": False})


def read_hosts(sheet: Sheet, inventory: ListedCloud) -> None:
    name = sheet.column("Host", "vHostName")
    cores = sheet.required_column("# Cores", "vHostNumCpuCores", advice=_ADVICE)
    memory = sheet.required_column("# Memory", "vHostMemorySize", advice=_ADVICE)
    vcpus_used, memory_used = sheet.column("# vCPUs", "vHostvCPUs"), sheet.column("vRAM", "vHostvRAM")
    in_maintenance = sheet.column("in Maintenance Mode", "vHostinMaintenanceMode")
    location = {
        "zone": sheet.column("Datacenter", "vHostDatacenter"),
        "cell": sheet.column("Cluster", "vHostCluster"),
        "rack": sheet.column("vSAN Fault Domain Name", "vHostvSANFaultDomainName"),
    }
    for row in sheet:
        host = {"host": row.require(name), **{scope: row.get(column) for scope, column in location.items()}}
        host["resources"] = {
            "vcpus": row.require(cores, cells.exported_count),
            "memory_mb": row.require(memory, cells.exported_megabytes),
        }
        if (maintained := row.get(in_maintenance, cells.flag)) is not None:
            host["enabled"] = not maintained
        inventory.list_host(row.origin, without_empty(host))
        used = {
            "vcpus": row.get(vcpus_used, cells.exported_count),
            "memory_mb": row.get(memory_used, cells.exported_megabytes),
        }
        inventory.state_use((host["host"], "compute"), used)
    note(f"{sheet.file} does not say whether a host is down, so new hosts count as up; their vcpus are their cores")


def read_vms(sheet: Sheet, inventory: ListedCloud) -> None:
    name, power = sheet.column("VM", "vInfoVMName"), sheet.column("Powerstate", "vInfoPowerstate")
    on_host = sheet.required_column("Host", "vInfoHost", advice=_ADVICE)
    cpus, memory = sheet.column("CPUs", "vInfoCPUs"), sheet.column("Memory", "vInfoMemory")
    vm_id = sheet.column("VM ID", "vInfoObjectID")
    never_run = sheet.column("Template", "vInfoTemplate"), sheet.column("SRM Placeholder", "vInfoSRMPlaceHolder")
    times_named = Counter(row.require(name) for row in sheet)
    find_host, templates, stopped = inventory.host_finder(), [], []

    def id_of(row: Row) -> str:
        vm: str = row.require(name)
        return f"{vm} ({row.get(vm_id)})" if times_named[vm] > 1 and row.get(vm_id) else vm

    for row in sheet:
        if any(row.get(column, cells.flag) for column in never_run):
            templates.append(id_of(row))
            continue
        is_running = row.require(power, _is_running)
        if not (is_running or inventory.with_powered_off):
            stopped.append(id_of(row))
            continue
        resources = {
            "vcpus": row.require(cpus, cells.exported_count),
            "memory_mb": row.require(memory, cells.exported_megabytes),
        }
        if (host := find_host(row.require(on_host))) is None:
            raise InvalidRequest(f"{row.origin}: Host {row.get(on_host)!r} is unknown; also give the tab vHost")
        inventory.add_instance(row.origin, id_of(row), host, {"resources": resources})
        if not is_running:  # vHost counts only what runs.
            stated = inventory.use.get((host, "compute"), {}).get("resources", {})
            stated.update({resource: amount + resources[resource] for resource, amount in stated.items()})
    inventory.kinds.add("instance")
    remark_on(sheet.file, templates, "template", "left out, as templates and SRM placeholders never run")
    remark_on(sheet.file, stopped, "VM", "left out as not running, unless you add --powered-off")
    note(f"{sheet.file}: only vCPUs and memory are imported, not disks or DRS rules")
