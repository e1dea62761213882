"""Our options in Nova mode. They are read from nova.conf into a private ConfigOpts, so none can clash with Nova's."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from oslo_config import cfg

GROUP = "constraint_scheduler"
OPTS = [
    cfg.StrOpt(
        "policy",
        default="nova",
        choices=["nova", "pack", "consolidate"],
        help="How hosts that pass the filters are ranked: by Nova's weighers, or by one of our packing policies.",
    ),
    cfg.HostAddressOpt("bind_host", default="127.0.0.1", help="Where `scheduler nova dashboard` listens."),
    cfg.PortOpt("bind_port", default=8790, min=1, help="Its port."),
    cfg.StrOpt(
        "records_file",
        default="$state_path/constraint-scheduler.sqlite",
        help="Where decisions are kept for `scheduler explain`. The file is created on first use.",
    ),
    cfg.IntOpt("retention_days", default=7, min=1, help="Days for which a decision is kept."),
    cfg.IntOpt(
        "refresh_interval",
        default=60,
        min=10,
        help="Seconds between background reads of all providers, for changes made directly in Placement.",
    ),
]


class NovaOptions(NamedTuple):
    records_file: Path
    retention_days: int
    refresh_interval: int
    policy: str
    bind_host: str
    bind_port: int


def read_options(files: Sequence[str], directories: Sequence[str] = (), state_path: str | None = None) -> NovaOptions:
    """Read these files or, with none, the nova.conf that Nova would find. `state_path` is Nova's, if it is running."""
    conf = cfg.ConfigOpts()
    conf.register_opts([cfg.StrOpt("pybasedir", default=_nova_home()), cfg.StrOpt("state_path", default="$pybasedir")])
    conf.register_opts(OPTS, GROUP)
    arguments = [f"--config-file={name}" for name in files] + [f"--config-dir={name}" for name in directories]
    conf(arguments, project="nova", prog="nova-scheduler")
    if state_path is not None:
        conf.set_override("state_path", state_path)
    ours = conf[GROUP]
    return NovaOptions(Path(ours.records_file), *(ours[name] for name in NovaOptions._fields[1:]))


def options_of(nova_conf: cfg.ConfigOpts) -> NovaOptions:
    """Our options, from the files that a running Nova has read."""
    return read_options(
        getattr(nova_conf, "config_file", ()), getattr(nova_conf, "config_dirs", ()), nova_conf.state_path
    )


def is_nova_config(files: Sequence[str]) -> bool:
    """Whether one of these files is a nova.conf, whose `[database]` is not ours to open."""
    sections: dict[str, dict[str, list[str]]] = {}
    for name in files:
        cfg.ConfigParser(name, sections).parse()
    return not sections.keys().isdisjoint({"api_database", "placement", GROUP})


def _nova_home() -> str:
    """Nova's default for `pybasedir`, found without the seconds that importing Nova takes."""
    spec = find_spec("nova")
    return str(Path(spec.origin).parent.parent) if spec and spec.origin else "/var/lib/nova"
