"""Options of the HTTP API, and of the commands that call it."""

from oslo_config import cfg

GROUP = "api"
DEFAULT_PORT = 8790

OPTS = [
    cfg.HostAddressOpt(
        "bind_host",
        default="127.0.0.1",
        help="The address to listen on. The API speaks plain HTTP: put a TLS proxy between it and other machines.",
    ),
    cfg.PortOpt("bind_port", default=DEFAULT_PORT, min=1, help="The port of the API, the dashboard and the metrics."),
    cfg.StrOpt(
        "token",
        secret=True,
        help="The bearer token, which gives an admin's rights. By default it is generated, and kept in the file "
        "api-token under state_path.",
    ),
    cfg.BoolOpt(
        "keystone",
        default=False,
        help="Also accept Keystone's tokens, which keystonemiddleware checks as [keystone_authtoken] says.",
    ),
    cfg.URIOpt(
        "url",
        schemes=["http", "https"],
        help="Where commands and agents find the API. By default, at bind_host and bind_port.",
    ),
]
