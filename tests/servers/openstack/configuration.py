"""The configuration files of the test cloud's services."""

import configparser

from tests.servers.openstack.client import PASSWORD


def sign_in(urls):
    """The options by which a service signs in."""
    return {
        "auth_type": "password",
        "auth_url": urls["identity"],
        "username": "admin",
        "password": PASSWORD,
        "project_name": "admin",
        "user_domain_id": "default",
        "project_domain_id": "default",
    }


def token_checks(urls):
    return sign_in(urls) | {"www_authenticate_uri": urls["identity"], "interface": "public"}


def write_files(cloud, more_for_nova):
    home, urls, database, login = cloud.home, cloud.urls, cloud.database, sign_in(cloud.urls)
    write(
        home / "keystone.conf",
        database={"connection": database.url("keystone")},
        token={"expiration": 86400},
        identity={"password_hash_rounds": 4},
        cache={"enabled": True, "backend": "oslo_cache.dict"},
        **{name: {"key_repository": home / "keys"} for name in ("fernet_tokens", "fernet_receipts", "credential")},
    )
    write(
        home / "placement.conf",
        placement_database={"connection": database.url("placement")},
        keystone_authtoken=token_checks(urls),
    )
    write(
        home / "nova.conf",
        more_for_nova,
        DEFAULT={
            "host": "controller",
            "my_ip": "127.0.0.1",
            "state_path": home,
            "transport_url": cloud.broker.url(),
            "rpc_response_timeout": 180,
            "service_down_time": 180,
        },
        api_database={"connection": database.url("nova_api")},
        database={"connection": database.url("nova_cell1")},
        oslo_concurrency={"lock_path": home / "locks"},
        keystone_authtoken=token_checks(urls),
        service_user=login,
        placement=login,
        neutron=login | {"endpoint_override": urls["network"]},
        glance={"endpoint_override": urls["image"]},
        conductor={"workers": 1},
        scheduler={"workers": 1},
        quota={"driver": "nova.quota.NoopQuotaDriver"},
        vnc={"enabled": False},
        oslo_messaging_notifications={"driver": "noop"},
    )
    for host in cloud.hosts:
        (home / host / "instances").mkdir(parents=True)
        own = {"host": host, "my_ip": "127.0.0.1", "state_path": home / host, "log_file": home / f"{host}.log"}
        write(
            home / host / "compute.conf",
            DEFAULT=own | {"compute_driver": "fake.CloudDriver"},
            api_database={"connection": ""},
            database={"connection": ""},
            oslo_concurrency={"lock_path": home / host / "locks"},
        )


def write(path, more=None, **sections):
    config = configparser.ConfigParser(interpolation=None, default_section="")
    config.read_dict(sections)
    config.read_dict(more or {})
    with path.open("w") as file:
        config.write(file)
