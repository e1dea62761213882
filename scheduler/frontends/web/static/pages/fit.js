// Would it fit? A dry run of any request.

import { answerOrError, call, listing } from "../core/api.js";
import { number, someOf } from "../core/format.js";
import { chooseHosts } from "../core/hosts.js";
import { address } from "../core/route.js";
import { AMOUNTS, fieldsOf, parseObject, specOf } from "../core/spec-fields.js";
import { banner, card, heading, segments } from "../parts/basics.js";
import { displacement } from "../parts/displacement.js";
import { explanation } from "../parts/explanation.js";
import { answerTo } from "../parts/forms.js";
import { flavors, unknownsCard } from "../parts/mirror.js";
import { flavorForm, requestForm } from "../parts/request-form.js";

const EXAMPLES = { instance: { vcpus: 4, memory_mb: 8192 }, volume: { gigabytes: 100 }, network: {} };

export const fitPage = { tab: "fit", load, view };

const kindOf = ({ kind }) => (Object.hasOwn(AMOUNTS, kind) ? kind : "instance");

async function load(query) {
  const isAsked = query.flavor || query.spec || query.ask;
  return { known: await flavors(), ...(isAsked && (await answerOrError(() => ask(query)))) };
}

/** A link gives a whole `spec`, and the form gives its fields. */
function questionOf(query) {
  const { flavor, group, zone, spec } = query;
  if (flavor) return { flavor, server_group: group, request_spec: { availability_zone: zone } };
  return { kind: kindOf(query), request_spec: spec ? parseObject(spec) : specOf(kindOf(query), query) };
}

/** Only a count can suppose hosts gone, so with `without` there is no explanation. */
async function ask(query) {
  const question = questionOf(query);
  if (query.without) {
    const without = chooseHosts(query.without, await listing("hosts")).names;
    return { without, room: await call("capacity", { ...question, without }, query.project) };
  }
  const decision = await call("explain_request", question, query.project);
  return { decision, room: decision.outcome === "placed" && (await call("capacity", question, query.project)) };
}

function view(data, query) {
  const hasFlavors = data.known.length > 0;
  const isByFlavor = hasFlavors && !(query.kind || query.spec);
  const choices = [
    { text: "A flavor", href: address("fit"), isChosen: isByFlavor },
    { text: "Any request", href: address("fit", { kind: "instance" }), isChosen: !isByFlavor },
  ];
  return [
    heading("Would it fit?", "A dry run on today's fleet. Nothing is claimed."),
    card(
      null,
      hasFlavors && segments("What to check", choices),
      isByFlavor && flavorForm(data.known, query),
      !isByFlavor && requestForm(kindOf(query), formValues(query)),
    ),
    answerTo(data, answer),
  ];
}

function formValues(query) {
  if (!query.spec) return query.ask ? query : { ...EXAMPLES[kindOf(query)], ...query };
  try {
    return { ...query, ...fieldsOf(kindOf(query), parseObject(query.spec)) };
  } catch {
    return { ...query, more: query.spec }; // The answer says what is wrong with it.
  }
}

function answer({ decision, room, without }) {
  const fits = room.count > 0 && `It fits, with room for ${room.exact ? "" : "about "}${number(room.count)} in all`;
  const titles = { placed: fits || "It fits", refused: "It does not fit" };
  if (decision) return [explanation(decision, titles), unknownsCard(decision.unknown)];
  const supposed = `Without ${someOf(without)}. Clear that field to see which host it would get on today's fleet.`;
  return [banner(fits ? "good" : "bad", fits || titles.refused, supposed), displacement(room)];
}
