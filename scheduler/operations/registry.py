"""Every method, by the name that callers use."""

from scheduler.operations import audit, explaining, hosts, listings, placing, status
from scheduler.operations.base import Operation

OPERATIONS: dict[str, type[Operation]] = {
    "schedule_run_instance": placing.PlaceInstance,
    "run_instance": placing.PlaceInstance,
    "create_volume": placing.PlaceVolume,
    "set_network_host": placing.PlaceNetwork,
    "release": placing.Release,
    "report_failure": placing.ReportFailure,
    "register_host": hosts.RegisterHost,
    "import_hosts": hosts.ImportHosts,
    "heartbeat": hosts.Heartbeat,
    "set_host_enabled": hosts.SetHostEnabled,
    "show_host_resources": hosts.ShowHostResources,
    "remove_host": hosts.RemoveHost,
    "explain": explaining.Explain,
    "explain_request": explaining.ExplainRequest,
    "list_hosts": listings.ListHosts,
    "list_placements": listings.ListPlacements,
    "list_decisions": listings.ListDecisions,
    "list_set_aside": listings.ListSetAside,
    "status": status.Status,
    "audit": audit.Audit,
}
