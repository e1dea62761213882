"""An explanation, laid out for people."""

from collections.abc import Iterator

from scheduler.frontends.cli.output import Output, bar, format_time, print_table, text_of
from scheduler.model import Json


def show_explanation(output: Output, explanation: Json, headline: str = "") -> None:
    """Takes the manager's explanations and Nova mode's, which has some fields of its own."""
    causes = [{"refused_by": cause, "hosts": count} for cause, count in explanation["refused_by"].items()]
    if output.format != "table":
        output.show(explanation, causes, ("refused_by", "hosts"))
        return
    subject = f"{explanation['kind']} {explanation['id']}".strip()
    subject += f" ({explanation['name']})" if "name" in explanation else ""
    headline = headline or f"{subject}, {explanation['outcome']} at {format_time(explanation['decided_at'])}"
    output.say(f"{headline}: {explanation['summary']}")
    if causes:
        output.say()
        funnel = [cause | {" ": bar(cause["hosts"], explanation["hosts"])} for cause in causes]
        print_table(funnel, ("refused_by", "hosts", " "))
    if details := list(_details(explanation)):
        output.say()
        for title, text in details:
            output.say(f"{title:13} {text}")


def _details(explanation: Json) -> Iterator[tuple[str, str]]:
    if move := explanation.get("moving_to"):
        yield "moving to", move["host"]
    if tried := explanation.get("tried"):
        yield "failed on", text_of(tried)
    for runner_up in explanation.get("runners_up", ()):
        margin = f"lost on {runner_up['parted_by']}" if runner_up["parted_by"] else "tied"
        yield "runner-up", f"{runner_up.get('host', 'a host')} {margin}"
    for host, weights in explanation.get("weights", {}).items():
        yield "weights", f"{host} {text_of({name: round(weight, 3) for name, weight in weights.items()})}"
    if miss := explanation.get("nearest_miss"):
        yield "nearest miss", f"{miss['host']} {'; '.join(miss['reasons'])}"
    for miss in explanation.get("nearest", ()):
        yield "nearest miss", f"{miss['host']} {miss['why_not']}"
    for fix in explanation["fixes"]:
        yield "fix", fix["summary"]
    for unknown in explanation.get("unknown", ()):
        yield "unknown", unknown
    if verdict := explanation.get("verdict") or explanation.get("why_not", {}).get("summary"):
        yield "that host", verdict
