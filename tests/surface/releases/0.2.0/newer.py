# newer.py
from scheduler.rules import SCALE, Preference, Reads, Rule


def generation(hosts):
    return hosts.column("gen", lambda service: int(service.host.labels.get("gen", 0)))


class NewEnough(Rule):
    least: int
    cause = "too_old"
    reads = Reads.HOST

    def admits(self, hosts):
        return generation(hosts) >= self.least


class Newest(Preference):
    name = "newest"

    def score(self, hosts):
        return generation(hosts).clip(0, 10) * SCALE / 10


def for_request(request, fleet):
    if "min_gen" in request.spec.hints:
        yield NewEnough(int(request.spec.hints["min_gen"]))
        yield Newest()
