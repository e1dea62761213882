"""The documented Python names, with their arguments."""

import inspect
import pkgutil
import pyclbr

ERRORS = "SchedulerError NoValidHost WillNotSchedule InvalidRequest NotFound Forbidden OverQuota Undecided Unavailable"
CLIENT = """__init__ connect call cast run_instance create_volume set_network_host release report_failure register_host
    heartbeat set_host_enabled show_host_resources explain schedule_cluster begin_move confirm_move revert_move
    plan_evacuation plan_rebalance plan_maintenance plan_consolidation report_load capacity"""
STORE = """service_get_all_by_topic get_instance_hosts_sorted get_volume_hosts_sorted get_network_hosts_sorted
    get_eligible_hosts get_best_host record_instance_scheduled record_volume_scheduled record_network_scheduled
    record_scheduled get_candidate_hosts"""
HOSTS = "free used capacity matches column __len__ name"

# What docs/extending.md and docs/rpc.md name, each with its members.
DOCUMENTED = {
    "scheduler.client.SchedulerClient": CLIENT,
    **{f"scheduler.exception.{name}": "" for name in ERRORS.split()},
    "scheduler.drivers.Driver": "schedule",
    "scheduler.drivers.Request": "",
    "scheduler.drivers.SchedulerDataStore": STORE,
    "scheduler.rules.Rule": "admits cause why_not cacheable reads admission_only",
    "scheduler.rules.Preference": "name weight cacheable reads score",
    "scheduler.rules.Reads": "HOST USAGE PLACEMENTS",
    "scheduler.rules.Hosts": HOSTS,
    **{f"scheduler.rules.{name}": "" for name in ("SCALE", "Mask", "Scores", "Request")},
    "scheduler.solver.Solver": "__init__ add_constraint get_solutions_iterator",
    "scheduler.solver.Constraint": "__init__",
    "scheduler.solver.Candidate": "__init__ __getitem__",
}
UNDOCUMENTED_ARGUMENTS = {"scheduler.rules.Hosts.column": ("dtype", "empty")}
NOVA_MANAGER = "scheduler.frontends.nova.manager"


def describe():
    found = {}
    for owner, members in DOCUMENTED.items():
        for name in (owner, *(f"{owner}.{member}" for member in members.split())):
            try:
                value = pkgutil.resolve_name(name)
            except (ImportError, AttributeError):
                continue
            if inspect.isroutine(value):
                found[name] = _arguments(value, UNDOCUMENTED_ARGUMENTS.get(name, ()))
            elif inspect.isclass(value) and issubclass(value, Exception):
                found[name] = {"caught as": [base.__name__ for base in value.__mro__[1:-2]]}
            else:
                found[name] = {"value": [value]} if isinstance(value, int) and name == owner else {}
    if "SchedulerManager" in pyclbr.readmodule(NOVA_MANAGER):  # Read and not imported, as that needs Nova.
        found[f"{NOVA_MANAGER}.SchedulerManager"] = {}
    return found


def _arguments(function, undocumented):
    described = {"positions": [], "keywords": [], "requires": []}
    parameters = inspect.signature(function).parameters.values()
    for position, one in enumerate([one for one in parameters if one.name not in ("self", *undocumented)], 1):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            described["keywords" if one.kind is one.VAR_KEYWORD else "positions"].append("any")
            continue
        if one.kind is not one.KEYWORD_ONLY:
            described["positions"].append(f"{position}={one.name}")
        if one.kind is not one.POSITIONAL_ONLY:
            described["keywords"].append(one.name)
        if one.default is one.empty:
            described["requires"].append(one.name)
    return described
