"""Requests to a cloud's public APIs, with each failure turned into its cause and its cure."""

import contextlib
import email.utils
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec
import requests
import yaml
from keystoneauth1 import exceptions as keystone_errors
from keystoneauth1.adapter import Adapter
from openstack import exceptions as sdk_errors
from openstack.config import loader
from oslo_config import cfg

from scheduler.exception import Forbidden, InvalidRequest, SchedulerError, Unavailable
from scheduler.mirror.errors import Refused
from scheduler.model import Json

COMPUTE, PLACEMENT, IDENTITY = "compute", "placement", "identity"
_TITLES = {COMPUTE: "Nova", PLACEMENT: "Placement", IDENTITY: "Keystone"}
# Those of Nova 25. From 2.95 on, an evacuation would also stop the server.
_MICROVERSIONS = {COMPUTE: "2.90", PLACEMENT: "1.39", IDENTITY: None}
_API_VERSIONS = {COMPUTE: "2.1", PLACEMENT: None, IDENTITY: "3"}
_WITH_PINNED_ZONES = (2, 96)
_MAX_QUOTED = 300


class CloudApi:
    """openstacksdk finds the cloud and keeps its token fresh. Answers stay JSON: its resource objects are slow."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self.name: str = conf.openstack.cloud
        self.requests = 0
        self.time = 0.0  # By the cloud's clock, that of Nova's latest answer.
        self._options = conf.openstack
        region = _find_cloud(self.name, conf.openstack.timeout)
        with self._translating(IDENTITY):
            self._session = region.get_session()
        self._adapters = {
            service: Adapter(
                self._session,
                service_type=region.get_service_type(service),
                service_name=region.get_service_name(service),
                interface=region.get_interface(service),
                region_name=region.get_region_name(service),
                endpoint_override=region.get_endpoint(service),
                version=version,
            )
            for service, version in _API_VERSIONS.items()
        }

    def roles(self) -> list[str]:
        """Sign in, unless the token is still good, and return the user's roles."""
        with self._translating(IDENTITY):
            return list(self._session.auth.get_access(self._session).role_names)

    def server_microversion(self) -> str | None:
        """The one that shows which servers are bound to their zones, if Nova has it."""
        with self._translating(COMPUTE):
            endpoint = self._adapters[COMPUTE].get_endpoint_data()
        newest = endpoint.max_microversion if endpoint else None
        return "{}.{}".format(*_WITH_PINNED_ZONES) if newest and newest >= _WITH_PINNED_ZONES else None

    def get(self, service: str, path: str, query: Json | None = None, microversion: str | None = None) -> Json:
        retries = {"connect_retries": 1, "status_code_retries": 2, "retriable_status_codes": [502, 503, 504]}
        return self._request(service, "GET", path, microversion, params=query, **retries)

    def pages(self, path: str, key: str, query: Json, microversion: str | None = None) -> Iterator[list[Json]]:
        """One of Nova's lists. Its links say only whether there is more: a proxy makes their addresses wrong."""
        query = query | {"limit": self._options.page_size}
        while True:
            page = self.get(COMPUTE, path, query, microversion)
            yield page[key]
            if not page.get(f"{key}_links"):
                return
            query = query | {"marker": page[key][-1].get("uuid") or page[key][-1]["id"]}

    def change(self, verb: str, path: str, body: Json) -> None:
        """Ask Nova once. After `Unavailable`, it may or may not have taken the request."""
        if not self._options.execute:
            raise Forbidden("[openstack] execute is false, so nothing in the cloud may be changed")
        self._request(COMPUTE, verb, path, None, json=body, connect_retries=0, status_code_retries=0)

    def _request(self, service: str, verb: str, path: str, microversion: str | None, **more: Any) -> Json:
        self.requests += 1
        microversion = microversion or _MICROVERSIONS[service]
        with self._translating(service):
            # Not logged: a server's details include its user data.
            response = self._adapters[service].request(
                path, verb, microversion=microversion, raise_exc=False, log=False, **more
            )
            if not response.ok:
                raise self._error_for(service, f"{verb} {path}", response, microversion)
            if service == COMPUTE:
                self.time = email.utils.parsedate_to_datetime(response.headers["Date"]).timestamp()
            return msgspec.json.decode(response.content or b"{}", type=Json)

    def _error_for(self, service: str, asked: str, response: requests.Response, wanted: str | None) -> SchedulerError:
        title, status = _TITLES[service], response.status_code
        said = _reason_in(response)[:_MAX_QUOTED]
        if status == 406:
            return InvalidRequest(
                f"{title} of cloud {self.name!r} is too old: it lacks microversion {wanted} ({said}); "
                "the mirror needs Nova 25 (Yoga) or later"
            )
        if status == 403:
            return Refused(
                status,
                f"{title} forbids {asked} to the user of cloud {self.name!r}, who has the roles "
                f"{', '.join(sorted(self.roles())) or 'none'}; give that user the admin role",
            )
        if status >= 500 or status in (401, 408, 429):
            return Unavailable(f"{title} answered {asked} with {status} ({said}); see its log, and try again")
        return Refused(status, f"{title} refused {asked}: {said}")

    @contextlib.contextmanager
    def _translating(self, service: str) -> Iterator[None]:
        where = f"{_TITLES[service]} of cloud {self.name!r}"
        try:
            yield
        except keystone_errors.Unauthorized:
            raise Forbidden(
                f"Keystone refused to sign in to cloud {self.name!r}; check the user, password, domains and project "
                "in clouds.yaml"
            ) from None
        except keystone_errors.EndpointNotFound as error:
            raise InvalidRequest(f"{error}; check region_name and interface of {self.name!r} in clouds.yaml") from None
        except (keystone_errors.ClientException, requests.RequestException) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise InvalidRequest(
                    f"the certificate of {where} is not trusted; set cacert in clouds.yaml to the file of the "
                    f"authority that signed it ({str(error)[:_MAX_QUOTED]})"
                ) from None
            raise Unavailable(
                f"{where} does not answer; see that it is up and can be reached from here ({str(error)[-_MAX_QUOTED:]})"
            ) from None
        except msgspec.DecodeError:
            raise Unavailable(f"{where} answered with something other than JSON; check its endpoint") from None
        except (OSError, sdk_errors.ConfigException) as error:  # Such as a cacert that is not there.
            raise InvalidRequest(f"cloud {self.name!r} in clouds.yaml cannot be used: {error}") from None


def changed_since(seconds: float) -> Json:
    return {"changes-since": datetime.fromtimestamp(seconds, UTC).isoformat()}


class _Fault(msgspec.Struct):
    message: str = ""  # From Nova and Keystone,
    detail: str = ""  # and from Placement.


def _reason_in(response: requests.Response) -> str:
    """Each service wraps its reason in an object of its own, and a proxy sends a page."""
    with contextlib.suppress(ValueError, IndexError, msgspec.DecodeError):
        [wrapped] = msgspec.json.decode(response.content, type=dict[str, _Fault | list[_Fault]]).values()
        fault = wrapped[0] if isinstance(wrapped, list) else wrapped
        return " ".join((fault.message or fault.detail or response.reason).split())
    return response.reason


def _find_cloud(name: str, timeout: int) -> Any:
    _check_syntax(os.environ.get("OS_CLIENT_CONFIG_FILE"), *loader.CONFIG_FILES)
    _check_syntax(os.environ.get("OS_CLIENT_SECURE_FILE"), *loader.SECURE_FILES)
    try:
        clouds = loader.OpenStackConfig(app_name="constraint-scheduler")
    except sdk_errors.SDKException as error:
        raise InvalidRequest(f"clouds.yaml cannot be used: {error}") from None
    names = sorted(clouds.get_cloud_names())
    if name not in names:
        if not clouds.config_filename:
            raise InvalidRequest(
                f"there is no cloud {name!r}, as no clouds.yaml was found; put it in this folder or in "
                "~/.config/openstack, or name it in OS_CLIENT_CONFIG_FILE"
            )
        raise InvalidRequest(
            f"there is no cloud {name!r} in {clouds.config_filename}; "
            f"set [openstack] cloud to one of: {', '.join(names)}"
        )
    try:
        return clouds.get_one(name, api_timeout=timeout)
    except (sdk_errors.SDKException, keystone_errors.ClientException, TypeError) as error:
        raise InvalidRequest(f"cloud {name!r} in {clouds.config_filename} cannot be used: {error}") from None


def _check_syntax(*candidates: str | None) -> None:
    """openstacksdk would skip a broken file for the next one, which may have another cloud of the same name."""
    if path := next((path for path in candidates if path and os.access(path, os.R_OK)), None):
        try:
            with open(path, "rb") as file:
                yaml.safe_load(file)
        except yaml.YAMLError as error:  # Its own words could quote the password.
            mark = getattr(error, "problem_mark", None)
            raise InvalidRequest(f"{f'line {mark.line + 1} of ' if mark else ''}{path} is not valid YAML") from None
