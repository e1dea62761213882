// Links to the page of each thing. On a mirror, servers and projects show by name.

import { h } from "../core/dom.js";
import { TOPIC_OF } from "../core/format.js";
import { address, hasPage } from "../core/route.js";

export const link = (text, page, query) => h("a", { href: address(page, query) }, text);
export const buttonLink = (text, page, query) => h("a.button", { href: address(page, query) }, text);

export const hostLink = (host, topic) => (hasPage("host") ? link(host, "host", { host, topic }) : h("strong", host));
export const hostLinkAt = (field) => (row) => row[field] && hostLink(row[field], TOPIC_OF[row.kind]);
export const placementLink = ({ kind, id, name }) => link(name ?? id, "decision", { kind, id });
export const runLink = (id) => link(`run ${id}`, "run", { id });

export const projectName = ({ project, project_name: name }) => name ?? project;
export const projectLink = (row) => row.project && link(projectName(row), "project", { project: row.project });
