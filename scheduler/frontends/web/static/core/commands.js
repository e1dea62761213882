// Commands for a POSIX shell. Whatever a name holds, it stays one word and is never taken for an option.

const USUAL_RESOURCES = ["vcpus", "memory_mb", "disk_gb", "gigabytes"];

const quoted = (text) => (/^[\w.:/=@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** An option is `[name, value]`. True makes it a flag, and a missing value leaves it out. */
export function command(name, operands, options = []) {
  const flags = options.flatMap(([option, value]) => {
    if (!value && value !== 0) return [];
    if (value === true) return [`--${option}`];
    return String(value).startsWith("-") ? [`--${option}=${value}`] : [`--${option}`, String(value)];
  });
  const words = operands.some((word) => word.startsWith("-")) ? [...flags, "--", ...operands] : [...operands, ...flags];
  return [`scheduler ${name}`, ...words.map(quoted)].join(" ");
}

/** The command that sends a fix's message. A plug-in's fix may name a method that has none. */
export function commandFor({ method, args }) {
  if (method === "set_host_enabled") {
    return command(`host ${args.enabled ? "enable" : "disable"}`, [args.host], [["topic", args.topic]]);
  }
  if (method === "set_pool") return command("pool set", [args.pool], [["spare-hosts", args.spare_hosts]]);
  if (method === "set_project") {
    return command("project set", [args.project], Object.entries(args.quota).map((pair) => ["quota", pair.join("=")]));
  }
  const url = quoted(new URL(`v1/${method}`, location.href).href);
  return `curl -H "Authorization: Bearer $OS_API__TOKEN" ${url} -d ${quoted(JSON.stringify(args))}`;
}

/** With no id, it is a dry run. */
export function placeCommand({ kind, id, project }, spec) {
  const { resources = {}, availability_zone: zone, ...rest } = spec;
  const amount = ([name, value]) =>
    USUAL_RESOURCES.includes(name) ? [name.replace("_", "-"), value] : ["resource", `${name}=${value}`];
  const options = [
    ["project", project],
    ...Object.entries(resources).map(amount),
    ["zone", zone],
    ["spec", Object.keys(rest).length > 0 && JSON.stringify(rest)],
    ["dry-run", !id],
  ];
  return command("place", [kind, id || "trial"], options);
}
