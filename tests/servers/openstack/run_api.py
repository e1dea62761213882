"""`python run_api.py SERVICE MODULE PORT THREADS` serves an API, in the cloud's folder.

It writes each request of the product to `requests.jsonl`, and spoils those that `faults.json` describes. This is not
the gunicorn command, as Nova and Keystone parse sys.argv and would choke on its options.
"""

import importlib
import importlib.metadata
import json
import re
import sys
import time
from pathlib import Path

import gunicorn.app.base

SERVICE, MODULE, PORT, THREADS = sys.argv[1:]
del sys.argv[1:]


def observed(application):
    def serve(environ, start_response):
        if "constraint-scheduler" not in environ.get("HTTP_USER_AGENT", ""):
            return application(environ, start_response)
        path = f"{environ['PATH_INFO']}?{environ['QUERY_STRING']}".rstrip("?")
        request = [SERVICE, environ["REQUEST_METHOD"], path, environ.get("HTTP_OPENSTACK_API_VERSION")]
        with open("requests.jsonl", "a") as log:
            log.write(f"{json.dumps(request)}\n")
        for pattern, fault in json.loads(Path("faults.json").read_text()).items():
            if re.search(pattern, " ".join(request[:3])):
                time.sleep(fault.get("delay", 0))
                environ |= fault.get("environ", {})
                if fault.get("after_serving"):
                    list(application(environ, lambda *_: None))
                if "status" in fault:
                    start_response(f"{fault['status']} Spoilt", [("Content-Length", "0")])
                    return []
        return application(environ, start_response)

    return serve


class Server(gunicorn.app.base.BaseApplication):
    def load_config(self):
        settings = {"bind": f"127.0.0.1:{PORT}", "threads": int(THREADS), "timeout": 0, "control_socket_disable": True}
        for name in settings.keys() & self.cfg.settings.keys():
            self.cfg.set(name, settings[name])

    def load(self):
        if MODULE.startswith("nova.") and importlib.metadata.version("nova").startswith("29."):
            return observed(importlib.import_module("nova.api.openstack.compute.wsgi").init_application())
        return observed(importlib.import_module(MODULE).application)


Server().run()
