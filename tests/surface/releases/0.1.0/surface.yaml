# Written by `python -m tests.surface.write`. Never edit a released listing.
casts:
  compute move:
    arguments: [id, kind, placement, request_spec, source]
  compute run_instance:
    arguments: [instance_id, placement, request_spec]
  network set_network_host:
    arguments: [network_id, placement, request_spec]
  volume create_volume:
    arguments: [placement, request_spec, volume_id]
commands:
  scheduler:
    flags: [--config-file=X, --debug, --help, --url=X, --version, -h]
    requires: [a command]
  scheduler agent:
    choices: [--topic=compute, --topic=network, --topic=volume]
    flags: [--cell=X, --disk=X, --dry-run, --help, --host-file=X, --host=X, --jobs=X, --label=X, --rack=X, --timeout=X,
      --topic=X, --zone=X, -h]
    positions: [1=..., 1=COMMAND]
  scheduler audit:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --url=X, -h]
  scheduler capacity:
    choices: [--format=csv, --format=json, --format=table, --kind=instance, --kind=network, --kind=volume, --survive=cell,
      --survive=host, --survive=rack, --survive=zone, --within=cell, --within=host, --within=rack, --within=zone]
    flags: [--config-file=X, --debug, --disk-gb=X, --forbid=X, --format=X, --gigabytes=X, --group=X, --help, --kind=X,
      --memory-mb=X, --near=X, --numa-nodes=X, --pci=X, --prefer=X, --require=X, --resource=X, --spec=X, --survive=X,
      --url=X, --vcpus=X, --with=X, --within=X, --without=X, --without=X..., --zone=X, -h]
  scheduler cluster:
    flags: [--help, -h]
    requires: [a command]
  scheduler cluster place:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --name=X, --project=X, --url=X, -h]
    positions: [1=file]
    requires: [arg1]
  scheduler cluster release:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --member=X, --url=X, -h]
    positions: [1=cluster]
    requires: [arg1]
  scheduler cluster show:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --url=X, -h]
    positions: [1=cluster]
    requires: [arg1]
  scheduler completion:
    choices: [arg1=bash, arg1=tcsh, arg1=zsh]
    flags: [--config-file=X, --debug, --help, -h]
    positions: [1=shell]
    requires: [arg1]
  scheduler db:
    flags: [--help, -h]
    requires: [a command]
  scheduler db purge:
    flags: [--config-file=X, --debug, --dry-run, --help, -h]
  scheduler db sync:
    flags: [--config-file=X, --debug, --dry-run, --help, -h]
  scheduler demo:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, -h]
  scheduler explain:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --host=X, --url=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler host:
    flags: [--help, -h]
    requires: [a command]
  scheduler host disable:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --topic=X, --url=X, -h]
    positions: [1=..., 1=host]
    requires: [arg1]
  scheduler host drain:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--apply, --config-file=X, --cross-cell, --debug, --format=X, --help, --rack=X, --topic=X, --url=X, --wait=X,
      -h]
    positions: [1=..., 1=host]
  scheduler host enable:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --topic=X, --url=X, -h]
    positions: [1=..., 1=host]
    requires: [arg1]
  scheduler host import:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --static, --url=X, -h]
    positions: [1=file]
    requires: [arg1]
  scheduler host list:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --topic=X, --url=X, --zone=X, -h]
  scheduler host remove:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--apply, --config-file=X, --debug, --format=X, --help, --topic=X, --url=X, -h]
    positions: [1=host]
    requires: [arg1]
  scheduler host show:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --topic=X, --url=X, -h]
    positions: [1=host]
    requires: [arg1]
  scheduler move:
    flags: [--help, -h]
    requires: [a command]
  scheduler move begin:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --cross-cell, --debug, --dest=X, --dry-run, --format=X, --help, --resize=X, --url=X,
      -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler move confirm:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --url=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler move list:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --older-than=X, --url=X, -h]
  scheduler move revert:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --url=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler nova:
    flags: [--help, -h]
    requires: [a command]
  scheduler nova check:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-dir=X, --config-file=X, --format=X, --help, -h]
  scheduler nova export:
    flags: [--config-dir=X, --config-file=X, --help, -h]
    positions: [1=directory]
    requires: [arg1]
  scheduler nova serve:
    flags: [--config-dir=X, --config-file=X, --help, -h]
  scheduler place:
    choices: [--format=csv, --format=json, --format=table, --within=cell, --within=host, --within=rack, --within=zone,
      arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --disk-gb=X, --dry-run, --forbid=X, --format=X, --gigabytes=X, --group=X,
      --help, --memory-mb=X, --near=X, --numa-nodes=X, --pci=X, --prefer=X, --project=X, --require=X, --resource=X,
      --spec=X, --url=X, --vcpus=X, --within=X, --zone=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler placement:
    flags: [--help, -h]
    requires: [a command]
  scheduler placement import:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --url=X, -h]
    positions: [1=file]
    requires: [arg1]
  scheduler placement list:
    choices: [--format=csv, --format=json, --format=table, --kind=instance, --kind=network, --kind=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --host=X, --kind=X, --url=X, -h]
  scheduler rebalance:
    choices: [--format=csv, --format=json, --format=table, --kind=instance, --kind=network, --kind=volume, --within=cell,
      --within=host, --within=rack, --within=zone]
    flags: [--apply, --config-file=X, --debug, --disk-gb=X, --forbid=X, --format=X, --gigabytes=X, --group=X, --help,
      --kind=X, --max-moves=X, --memory-mb=X, --near=X, --numa-nodes=X, --pci=X, --prefer=X, --repair-only, --require=X,
      --resource=X, --spec=X, --url=X, --vcpus=X, --wait=X, --within=X, --zone=X, -h]
  scheduler release:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --url=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler replay:
    choices: [--format=csv, --format=json, --format=table, --policy=pack, --policy=spread]
    flags: [--compare, --config-file=X, --debug, --driver=X, --format=X, --help, --policy=X, -h]
    positions: [1=hosts, 2=requests]
    requires: [arg1, arg2]
  scheduler serve:
    flags: [--config-file=X, --debug, --help, -h]
  scheduler set-aside:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --limit=X, --url=X, -h]
  scheduler status:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --url=X, -h]
  scheduler-iallocator:
    flags: [--help, --ignore-dynu, --ignore-soft-errors, --mond, --mond-xen, --mond=X, --no-capacity-checks, --restrict-allocation-to=X,
      --search-seconds=X, --static-kvm-node-memory=X, -h]
    positions: [1=file]
    requires: [arg1]
entry points:
  console_scripts:
    names: [scheduler, scheduler-iallocator]
  extras:
    names: [mysql, nova, postgresql]
  oslo.config.opts:
    names: [scheduler]
  oslo.policy.policies:
    names: [scheduler]
  scheduler.drivers:
    names: [chance, constraint, simple, zone]
given to plug-ins:
  'admits: hosts':
    members: [capacity, column, free, matches, used]
  'column: service.host':
    members: [cell, enabled, host, labels, monitored, numa, pci, rack, resources, topic, zone]
  'column: service.host.numa[]':
    members: [memory_mb, socket, vcpus]
  'column: service.host.pci[]':
    members: [count, kind, numa_node]
  'column: service.host.resources[]':
    members: [ratio, reserved, total]
  'rules: request':
    members: [id, kind, project, spec, topic]
  'rules: request.spec':
    members: [forbid, forced_host, hints, prefer, require, resources, zone]
  'schedule: request':
    members: [id, kind, project, spec, topic]
  'schedule: request.spec':
    members: [forbid, forced_host, hints, prefer, require, resources, zone]
  'schedule: store':
    members: [get_best_host, get_eligible_hosts, get_instance_hosts_sorted, get_network_hosts_sorted, get_volume_hosts_sorted,
      record_instance_scheduled, record_network_scheduled, record_scheduled, record_volume_scheduled, service_get_all_by_topic]
  'score: hosts':
    members: [capacity, column, free, matches, used]
  'store: service':
    members: [cell, enabled, host, labels, rack, resources, topic, up, zone]
  'store: service.resources[]':
    members: [capacity, used]
  'why_not: service.host':
    members: [cell, enabled, host, labels, monitored, numa, pci, rack, resources, topic, zone]
  'why_not: service.host.numa[]':
    members: [memory_mb, socket, vcpus]
  'why_not: service.host.pci[]':
    members: [count, kind, numa_node]
  'why_not: service.host.resources[]':
    members: [ratio, reserved, total]
methods:
  audit:
    returns: [breaches, hosts, ok, placements]
  begin_move:
    requires: [id, kind]
    returns: [generation, host, id, kind, numa_nodes, pci, pci.count, pci.kind, pci.numa_node]
    takes: [allow_cross_cell_move, dest, id, kind, options, options.dry_run, resources]
  begin_moves:
    requires: [moves]
    returns: [begun, begun.generation, begun.host, begun.id, begun.kind, begun.numa_nodes, begun.pci, begun.pci.count,
      begun.pci.kind, begun.pci.numa_node, reason, waiting, waiting.dest, waiting.id, waiting.kind, waiting.reason,
      waiting.source]
    takes: [allow_cross_cell_move, moves, moves.dest, moves.id, moves.kind, moves.reason, moves.source]
  capacity:
    returns: [by_zone, count, displaced, exact, homeless]
    takes: [kind, request_spec, request_spec.availability_zone, request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain,
      request_spec.groups.name, request_spec.groups.partition, request_spec.groups.policy, request_spec.groups.scope,
      request_spec.hints, request_spec.near, request_spec.near.host, request_spec.near.instance, request_spec.near.volume,
      request_spec.near.within, request_spec.numa_nodes, request_spec.pci, request_spec.pci.count, request_spec.pci.kind,
      request_spec.pci.numa_policy, request_spec.prefer, request_spec.require, request_spec.resources, with, with.cell,
      with.enabled, with.host, with.labels, with.monitored, with.numa, with.numa.memory_mb, with.numa.socket, with.numa.vcpus,
      with.pci, with.pci.count, with.pci.kind, with.pci.numa_node, with.rack, with.resources, with.resources.ratio,
      with.resources.reserved, with.resources.total, with.topic, with.zone, without]
  check_survival:
    returns: [displaced, domains, domains.hosts, domains.instances, domains.name, domains.reason, domains.survives,
      homeless, survives]
    takes: [scope, with, with.cell, with.enabled, with.host, with.labels, with.monitored, with.numa, with.numa.memory_mb,
      with.numa.socket, with.numa.vcpus, with.pci, with.pci.count, with.pci.kind, with.pci.numa_node, with.rack,
      with.resources, with.resources.ratio, with.resources.reserved, with.resources.total, with.topic, with.zone,
      without]
  confirm_move:
    requires: [id, kind]
    returns: [generation, host, id, kind, numa_nodes, pci, pci.count, pci.kind, pci.numa_node]
    takes: [generation, id, kind]
  create_volume:
    requires: [request_spec, volume_id]
    returns: [generation, host, id, kind, numa_nodes, pci, pci.count, pci.kind, pci.numa_node]
    takes: [availability_zone, options, options.dry_run, request_spec, request_spec.availability_zone, request_spec.forbid,
      request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.near, request_spec.near.host,
      request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci,
      request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.prefer, request_spec.require,
      request_spec.resources, topic, volume_id]
  explain:
    requires: [id, kind]
    returns: [decided_at, fixes, fixes.messages, fixes.messages.args, fixes.messages.method, fixes.request_spec,
      fixes.request_spec.availability_zone, fixes.request_spec.forbid, fixes.request_spec.groups, fixes.request_spec.groups.max_per_domain,
      fixes.request_spec.groups.name, fixes.request_spec.groups.partition, fixes.request_spec.groups.policy, fixes.request_spec.groups.scope,
      fixes.request_spec.hints, fixes.request_spec.near, fixes.request_spec.near.host, fixes.request_spec.near.instance,
      fixes.request_spec.near.volume, fixes.request_spec.near.within, fixes.request_spec.numa_nodes, fixes.request_spec.pci,
      fixes.request_spec.pci.count, fixes.request_spec.pci.kind, fixes.request_spec.pci.numa_policy, fixes.request_spec.prefer,
      fixes.request_spec.require, fixes.request_spec.resources, fixes.summary, host, hosts, id, kind, moving_to,
      moving_to.generation, moving_to.host, moving_to.id, moving_to.kind, moving_to.numa_nodes, moving_to.pci, moving_to.pci.count,
      moving_to.pci.kind, moving_to.pci.numa_node, nearest_miss, nearest_miss.host, nearest_miss.reasons, outcome,
      placement, placement.generation, placement.host, placement.id, placement.kind, placement.numa_nodes, placement.pci,
      placement.pci.count, placement.pci.kind, placement.pci.numa_node, project, refused_by, request_spec, request_spec.availability_zone,
      request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.near, request_spec.near.host,
      request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci,
      request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.prefer, request_spec.require,
      request_spec.resources, runners_up, runners_up.host, runners_up.parted_by, summary, tried, why_not, why_not.causes,
      why_not.eligible, why_not.host, why_not.reasons, why_not.summary]
    takes: [host, id, kind]
  explain_request:
    returns: [decided_at, fixes, fixes.messages, fixes.messages.args, fixes.messages.method, fixes.request_spec,
      fixes.request_spec.availability_zone, fixes.request_spec.forbid, fixes.request_spec.groups, fixes.request_spec.groups.max_per_domain,
      fixes.request_spec.groups.name, fixes.request_spec.groups.partition, fixes.request_spec.groups.policy, fixes.request_spec.groups.scope,
      fixes.request_spec.hints, fixes.request_spec.near, fixes.request_spec.near.host, fixes.request_spec.near.instance,
      fixes.request_spec.near.volume, fixes.request_spec.near.within, fixes.request_spec.numa_nodes, fixes.request_spec.pci,
      fixes.request_spec.pci.count, fixes.request_spec.pci.kind, fixes.request_spec.pci.numa_policy, fixes.request_spec.prefer,
      fixes.request_spec.require, fixes.request_spec.resources, fixes.summary, host, hosts, id, kind, moving_to,
      moving_to.generation, moving_to.host, moving_to.id, moving_to.kind, moving_to.numa_nodes, moving_to.pci, moving_to.pci.count,
      moving_to.pci.kind, moving_to.pci.numa_node, nearest_miss, nearest_miss.host, nearest_miss.reasons, outcome,
      placement, placement.generation, placement.host, placement.id, placement.kind, placement.numa_nodes, placement.pci,
      placement.pci.count, placement.pci.kind, placement.pci.numa_node, project, refused_by, request_spec, request_spec.availability_zone,
      request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.near, request_spec.near.host,
      request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci,
      request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.prefer, request_spec.require,
      request_spec.resources, runners_up, runners_up.host, runners_up.parted_by, summary, tried, why_not, why_not.causes,
      why_not.eligible, why_not.host, why_not.reasons, why_not.summary]
    takes: [kind, request_spec, request_spec.availability_zone, request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain,
      request_spec.groups.name, request_spec.groups.partition, request_spec.groups.policy, request_spec.groups.scope,
      request_spec.hints, request_spec.near, request_spec.near.host, request_spec.near.instance, request_spec.near.volume,
      request_spec.near.within, request_spec.numa_nodes, request_spec.pci, request_spec.pci.count, request_spec.pci.kind,
      request_spec.pci.numa_policy, request_spec.prefer, request_spec.require, request_spec.resources]
  heartbeat:
    requires: [host]
    takes: [host, topic]
  import_hosts:
    requires: [hosts]
    returns: [added, updated]
    takes: [dry_run, hosts, hosts.cell, hosts.enabled, hosts.host, hosts.labels, hosts.monitored, hosts.numa, hosts.numa.memory_mb,
      hosts.numa.socket, hosts.numa.vcpus, hosts.pci, hosts.pci.count, hosts.pci.kind, hosts.pci.numa_node, hosts.rack,
      hosts.resources, hosts.resources.ratio, hosts.resources.reserved, hosts.resources.total, hosts.topic, hosts.zone,
      static]
  import_placements:
    requires: [placements]
    returns: [imported, unchanged]
    takes: [options, options.dry_run, placements, placements.cluster, placements.generation, placements.host, placements.id,
      placements.kind, placements.numa_nodes, placements.pci, placements.pci.count, placements.pci.kind, placements.pci.numa_node,
      placements.project, placements.request_spec, placements.request_spec.availability_zone, placements.request_spec.forbid,
      placements.request_spec.groups, placements.request_spec.groups.max_per_domain, placements.request_spec.groups.name,
      placements.request_spec.groups.partition, placements.request_spec.groups.policy, placements.request_spec.groups.scope,
      placements.request_spec.hints, placements.request_spec.near, placements.request_spec.near.host, placements.request_spec.near.instance,
      placements.request_spec.near.volume, placements.request_spec.near.within, placements.request_spec.numa_nodes,
      placements.request_spec.pci, placements.request_spec.pci.count, placements.request_spec.pci.kind, placements.request_spec.pci.numa_policy,
      placements.request_spec.prefer, placements.request_spec.require, placements.request_spec.resources]
  list_decisions:
    returns: [decisions, decisions.decided_at, decisions.fixes, decisions.fixes.messages, decisions.fixes.messages.args,
      decisions.fixes.messages.method, decisions.fixes.request_spec, decisions.fixes.request_spec.availability_zone,
      decisions.fixes.request_spec.forbid, decisions.fixes.request_spec.groups, decisions.fixes.request_spec.groups.max_per_domain,
      decisions.fixes.request_spec.groups.name, decisions.fixes.request_spec.groups.partition, decisions.fixes.request_spec.groups.policy,
      decisions.fixes.request_spec.groups.scope, decisions.fixes.request_spec.hints, decisions.fixes.request_spec.near,
      decisions.fixes.request_spec.near.host, decisions.fixes.request_spec.near.instance, decisions.fixes.request_spec.near.volume,
      decisions.fixes.request_spec.near.within, decisions.fixes.request_spec.numa_nodes, decisions.fixes.request_spec.pci,
      decisions.fixes.request_spec.pci.count, decisions.fixes.request_spec.pci.kind, decisions.fixes.request_spec.pci.numa_policy,
      decisions.fixes.request_spec.prefer, decisions.fixes.request_spec.require, decisions.fixes.request_spec.resources,
      decisions.fixes.summary, decisions.host, decisions.hosts, decisions.id, decisions.kind, decisions.moving_to,
      decisions.moving_to.generation, decisions.moving_to.host, decisions.moving_to.id, decisions.moving_to.kind,
      decisions.moving_to.numa_nodes, decisions.moving_to.pci, decisions.moving_to.pci.count, decisions.moving_to.pci.kind,
      decisions.moving_to.pci.numa_node, decisions.nearest_miss, decisions.nearest_miss.host, decisions.nearest_miss.reasons,
      decisions.outcome, decisions.placement, decisions.placement.generation, decisions.placement.host, decisions.placement.id,
      decisions.placement.kind, decisions.placement.numa_nodes, decisions.placement.pci, decisions.placement.pci.count,
      decisions.placement.pci.kind, decisions.placement.pci.numa_node, decisions.project, decisions.refused_by,
      decisions.request_spec, decisions.request_spec.availability_zone, decisions.request_spec.forbid, decisions.request_spec.groups,
      decisions.request_spec.groups.max_per_domain, decisions.request_spec.groups.name, decisions.request_spec.groups.partition,
      decisions.request_spec.groups.policy, decisions.request_spec.groups.scope, decisions.request_spec.hints, decisions.request_spec.near,
      decisions.request_spec.near.host, decisions.request_spec.near.instance, decisions.request_spec.near.volume,
      decisions.request_spec.near.within, decisions.request_spec.numa_nodes, decisions.request_spec.pci, decisions.request_spec.pci.count,
      decisions.request_spec.pci.kind, decisions.request_spec.pci.numa_policy, decisions.request_spec.prefer, decisions.request_spec.require,
      decisions.request_spec.resources, decisions.runners_up, decisions.runners_up.host, decisions.runners_up.parted_by,
      decisions.summary, decisions.tried, decisions.why_not, decisions.why_not.causes, decisions.why_not.eligible,
      decisions.why_not.host, decisions.why_not.reasons, decisions.why_not.summary]
    takes: [id, limit, outcome]
  list_hosts:
    returns: [hosts, hosts.cell, hosts.enabled, hosts.host, hosts.labels, hosts.monitored, hosts.numa, hosts.numa.memory_mb,
      hosts.numa.memory_mb.capacity, hosts.numa.memory_mb.used, hosts.numa.socket, hosts.numa.vcpus, hosts.numa.vcpus.capacity,
      hosts.numa.vcpus.used, hosts.pci, hosts.pci.capacity, hosts.pci.used, hosts.rack, hosts.resources, hosts.resources.capacity,
      hosts.resources.used, hosts.topic, hosts.up, hosts.zone, next]
    takes: [limit, marker, topic, zone]
  list_moves:
    returns: [moves, moves.dest, moves.id, moves.kind, moves.reason, moves.source]
    takes: [older_than]
  list_placements:
    returns: [next, placements, placements.generation, placements.host, placements.id, placements.kind, placements.numa_nodes,
      placements.pci, placements.pci.count, placements.pci.kind, placements.pci.numa_node]
    takes: [host, kind, limit, marker]
  list_set_aside:
    returns: [messages, messages.args, messages.at, messages.cause, messages.error, messages.method, messages.request_id]
    takes: [limit]
  plan_evacuation:
    requires: [hosts]
    returns: [moves, moves.dest, moves.id, moves.kind, moves.reason, moves.source, optimal, stuck, stuck.host, stuck.id,
      stuck.kind, stuck.reason]
    takes: [allow_cross_cell_move, hosts, topic]
  plan_rebalance:
    requires: [max_moves]
    returns: [complete, fits, host, moves, moves.dest, moves.id, moves.kind, moves.reason, moves.source, peak_load,
      peak_load.after, peak_load.before, unrepaired]
    takes: [fit, fit.availability_zone, fit.forbid, fit.groups, fit.groups.max_per_domain, fit.groups.name, fit.groups.partition,
      fit.groups.policy, fit.groups.scope, fit.hints, fit.near, fit.near.host, fit.near.instance, fit.near.volume,
      fit.near.within, fit.numa_nodes, fit.pci, fit.pci.count, fit.pci.kind, fit.pci.numa_policy, fit.prefer, fit.require,
      fit.resources, kind, max_moves, repair_only, topic]
  register_host:
    requires: [host]
    takes: [host, host.cell, host.enabled, host.host, host.labels, host.monitored, host.numa, host.numa.memory_mb,
      host.numa.socket, host.numa.vcpus, host.pci, host.pci.count, host.pci.kind, host.pci.numa_node, host.rack,
      host.resources, host.resources.ratio, host.resources.reserved, host.resources.total, host.topic, host.zone]
  release:
    requires: [id, kind]
    takes: [id, kind]
  release_cluster:
    requires: [cluster_id]
    returns: [released, released.id, released.kind]
    takes: [cluster_id, members, members.id, members.kind, members.request_spec, members.request_spec.availability_zone,
      members.request_spec.forbid, members.request_spec.groups, members.request_spec.groups.max_per_domain, members.request_spec.groups.name,
      members.request_spec.groups.partition, members.request_spec.groups.policy, members.request_spec.groups.scope,
      members.request_spec.hints, members.request_spec.near, members.request_spec.near.host, members.request_spec.near.instance,
      members.request_spec.near.volume, members.request_spec.near.within, members.request_spec.numa_nodes, members.request_spec.pci,
      members.request_spec.pci.count, members.request_spec.pci.kind, members.request_spec.pci.numa_policy, members.request_spec.prefer,
      members.request_spec.require, members.request_spec.resources]
  remove_host:
    requires: [host]
    returns: [removed, removed.host, removed.topic]
    takes: [dry_run, host, topic]
  report_failure:
    requires: [host, id, kind]
    returns: [generation, host, id, kind, numa_nodes, pci, pci.count, pci.kind, pci.numa_node]
    takes: [host, id, kind, reason]
  revert_move:
    requires: [id, kind]
    returns: [generation, host, id, kind, numa_nodes, pci, pci.count, pci.kind, pci.numa_node]
    takes: [generation, id, kind]
  run_instance:
    requires: [instance_id, request_spec]
    returns: [generation, host, id, kind, numa_nodes, pci, pci.count, pci.kind, pci.numa_node]
    takes: [availability_zone, instance_id, options, options.dry_run, request_spec, request_spec.availability_zone,
      request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.near, request_spec.near.host,
      request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci,
      request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.prefer, request_spec.require,
      request_spec.resources, topic]
  schedule_cluster:
    requires: [cluster_id, members]
    returns: [placements, placements.generation, placements.host, placements.id, placements.kind, placements.numa_nodes,
      placements.pci, placements.pci.count, placements.pci.kind, placements.pci.numa_node]
    takes: [cluster_id, members, members.id, members.kind, members.request_spec, members.request_spec.availability_zone,
      members.request_spec.forbid, members.request_spec.groups, members.request_spec.groups.max_per_domain, members.request_spec.groups.name,
      members.request_spec.groups.partition, members.request_spec.groups.policy, members.request_spec.groups.scope,
      members.request_spec.hints, members.request_spec.near, members.request_spec.near.host, members.request_spec.near.instance,
      members.request_spec.near.volume, members.request_spec.near.within, members.request_spec.numa_nodes, members.request_spec.pci,
      members.request_spec.pci.count, members.request_spec.pci.kind, members.request_spec.pci.numa_policy, members.request_spec.prefer,
      members.request_spec.require, members.request_spec.resources, options, options.dry_run]
  schedule_run_instance:
    requires: [instance_id, request_spec]
    returns: [generation, host, id, kind, numa_nodes, pci, pci.count, pci.kind, pci.numa_node]
    takes: [availability_zone, instance_id, options, options.dry_run, request_spec, request_spec.availability_zone,
      request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.near, request_spec.near.host,
      request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci,
      request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.prefer, request_spec.require,
      request_spec.resources, topic]
  set_host_enabled:
    requires: [enabled, host]
    takes: [enabled, host, topic]
  set_network_host:
    requires: [network_id]
    returns: [generation, host, id, kind, numa_nodes, pci, pci.count, pci.kind, pci.numa_node]
    takes: [availability_zone, network_id, options, options.dry_run, request_spec, request_spec.availability_zone,
      request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.near, request_spec.near.host,
      request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci,
      request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.prefer, request_spec.require,
      request_spec.resources, topic]
  show_cluster:
    requires: [cluster_id]
    returns: [placements, placements.generation, placements.host, placements.id, placements.kind, placements.numa_nodes,
      placements.pci, placements.pci.count, placements.pci.kind, placements.pci.numa_node]
    takes: [cluster_id]
  show_host_resources:
    requires: [host]
    returns: [cell, enabled, host, labels, monitored, numa, numa.memory_mb, numa.memory_mb.capacity, numa.memory_mb.used,
      numa.socket, numa.vcpus, numa.vcpus.capacity, numa.vcpus.used, pci, pci.capacity, pci.used, rack, resources,
      resources.capacity, resources.used, topic, up, zone]
    takes: [host, topic]
  status:
    returns: [decisions, decisions.cause, decisions.count, decisions.kind, decisions.outcome, driver, latency, latency.buckets,
      latency.count, latency.sum, outbox, outbox.casts, outbox.lag_seconds, policy, serving, set_aside, topics,
      topics.disabled, topics.down, topics.hosts, topics.resources, topics.resources.capacity, topics.resources.used,
      topics.up, totals]
metrics:
  scheduler_build_failures_total:
    type: [counter]
  scheduler_bus_up:
    type: [gauge]
  scheduler_conflicts_total:
    type: [counter]
  scheduler_database_up:
    type: [gauge]
  scheduler_decision_seconds_bucket:
    labels: [le]
    type: [histogram]
  scheduler_decision_seconds_count:
    type: [histogram]
  scheduler_decision_seconds_sum:
    type: [histogram]
  scheduler_decisions_total:
    labels: [cause, kind, outcome]
    type: [counter]
  scheduler_hosts:
    labels: [state, topic]
    type: [gauge]
  scheduler_hosts_disabled:
    labels: [topic]
    type: [gauge]
  scheduler_outbox_casts:
    type: [gauge]
  scheduler_outbox_lag_seconds:
    type: [gauge]
  scheduler_purged_total:
    type: [counter]
  scheduler_resource_capacity:
    labels: [resource, topic]
    type: [gauge]
  scheduler_resource_free:
    labels: [resource, topic]
    type: [gauge]
  scheduler_resource_used:
    labels: [resource, topic]
    type: [gauge]
  scheduler_set_aside_total:
    type: [counter]
options:
  '[DEFAULT] batch_size': {}
  '[DEFAULT] concurrency':
    choices: [eventlet, threading]
  '[DEFAULT] failure_half_life': {}
  '[DEFAULT] history_retention': {}
  '[DEFAULT] host': {}
  '[DEFAULT] max_attempts': {}
  '[DEFAULT] max_cores': {}
  '[DEFAULT] max_gigabytes': {}
  '[DEFAULT] max_networks': {}
  '[DEFAULT] scheduler_driver': {}
  '[DEFAULT] search_threads': {}
  '[DEFAULT] service_down_time': {}
  '[DEFAULT] state_path': {}
  '[DEFAULT] workers': {}
  '[api] bind_host': {}
  '[api] bind_port': {}
  '[api] token': {}
  '[api] url': {}
  '[constraint] policy':
    choices: [pack, spread]
  '[constraint] weights': {}
  '[constraint_scheduler] records_file': {}
  '[constraint_scheduler] refresh_interval': {}
  '[constraint_scheduler] retention_days': {}
  '[planning] effort': {}
policy rules:
  context_is_admin: {}
  scheduler:change_hosts: {}
  scheduler:force_host: {}
  scheduler:import_placements: {}
  scheduler:place: {}
  scheduler:see_fleet: {}
  scheduler:use_placement: {}
python:
  scheduler.client.SchedulerClient: {}
  scheduler.client.SchedulerClient.__init__:
    keywords: [context, timeout, transport]
    positions: [1=transport, 2=context, 3=timeout]
    requires: [context, transport]
  scheduler.client.SchedulerClient.begin_move:
    keywords: [any, id, kind]
    positions: [1=kind, 2=id]
    requires: [id, kind]
  scheduler.client.SchedulerClient.call:
    keywords: [any]
    positions: [1=method]
    requires: [method]
  scheduler.client.SchedulerClient.capacity:
    keywords: [any, request_spec]
    positions: [1=request_spec]
    requires: [request_spec]
  scheduler.client.SchedulerClient.cast:
    keywords: [any]
    positions: [1=method]
    requires: [method]
  scheduler.client.SchedulerClient.confirm_move:
    keywords: [any, id, kind]
    positions: [1=kind, 2=id]
    requires: [id, kind]
  scheduler.client.SchedulerClient.connect:
    keywords: [context, timeout, transport_url]
    positions: [1=transport_url, 2=context, 3=timeout]
    requires: [context, transport_url]
  scheduler.client.SchedulerClient.create_volume:
    keywords: [any, request_spec, volume_id]
    positions: [1=volume_id, 2=request_spec]
    requires: [request_spec, volume_id]
  scheduler.client.SchedulerClient.explain:
    keywords: [any, id, kind]
    positions: [1=kind, 2=id]
    requires: [id, kind]
  scheduler.client.SchedulerClient.heartbeat:
    keywords: [host, topic]
    positions: [1=host, 2=topic]
    requires: [host]
  scheduler.client.SchedulerClient.plan_evacuation:
    keywords: [any, hosts]
    positions: [1=hosts]
    requires: [hosts]
  scheduler.client.SchedulerClient.plan_rebalance:
    keywords: [any, max_moves]
    positions: [1=max_moves]
    requires: [max_moves]
  scheduler.client.SchedulerClient.register_host:
    keywords: [host]
    positions: [1=host]
    requires: [host]
  scheduler.client.SchedulerClient.release:
    keywords: [id, kind]
    positions: [1=kind, 2=id]
    requires: [id, kind]
  scheduler.client.SchedulerClient.report_failure:
    keywords: [host, id, kind, reason]
    positions: [1=kind, 2=id, 3=host, 4=reason]
    requires: [host, id, kind, reason]
  scheduler.client.SchedulerClient.revert_move:
    keywords: [any, id, kind]
    positions: [1=kind, 2=id]
    requires: [id, kind]
  scheduler.client.SchedulerClient.run_instance:
    keywords: [any, instance_id, request_spec]
    positions: [1=instance_id, 2=request_spec]
    requires: [instance_id, request_spec]
  scheduler.client.SchedulerClient.schedule_cluster:
    keywords: [any, cluster_id, members]
    positions: [1=cluster_id, 2=members]
    requires: [cluster_id, members]
  scheduler.client.SchedulerClient.set_host_enabled:
    keywords: [enabled, host, topic]
    positions: [1=host, 2=topic]
    requires: [enabled, host]
  scheduler.client.SchedulerClient.set_network_host:
    keywords: [any, network_id]
    positions: [1=network_id]
    requires: [network_id]
  scheduler.client.SchedulerClient.show_host_resources:
    keywords: [any, host]
    positions: [1=host]
    requires: [host]
  scheduler.drivers.Driver: {}
  scheduler.drivers.Driver.schedule:
    keywords: [request, store]
    positions: [1=request, 2=store]
    requires: [request, store]
  scheduler.drivers.Request: {}
  scheduler.drivers.SchedulerDataStore: {}
  scheduler.drivers.SchedulerDataStore.get_best_host:
    keywords: [request]
    positions: [1=request]
    requires: [request]
  scheduler.drivers.SchedulerDataStore.get_eligible_hosts:
    keywords: [request]
    positions: [1=request]
    requires: [request]
  scheduler.drivers.SchedulerDataStore.get_instance_hosts_sorted: {}
  scheduler.drivers.SchedulerDataStore.get_network_hosts_sorted: {}
  scheduler.drivers.SchedulerDataStore.get_volume_hosts_sorted: {}
  scheduler.drivers.SchedulerDataStore.record_instance_scheduled:
    keywords: [host, request]
    positions: [1=request, 2=host]
    requires: [host, request]
  scheduler.drivers.SchedulerDataStore.record_network_scheduled:
    keywords: [host, request]
    positions: [1=request, 2=host]
    requires: [host, request]
  scheduler.drivers.SchedulerDataStore.record_scheduled:
    keywords: [host, request]
    positions: [1=request, 2=host]
    requires: [host, request]
  scheduler.drivers.SchedulerDataStore.record_volume_scheduled:
    keywords: [host, request]
    positions: [1=request, 2=host]
    requires: [host, request]
  scheduler.drivers.SchedulerDataStore.service_get_all_by_topic:
    keywords: [topic]
    positions: [1=topic]
    requires: [topic]
  scheduler.exception.Forbidden:
    caught as: [Exception, SchedulerError]
  scheduler.exception.InvalidRequest:
    caught as: [Exception, SchedulerError]
  scheduler.exception.NoValidHost:
    caught as: [Exception, SchedulerError]
  scheduler.exception.NotFound:
    caught as: [Exception, SchedulerError]
  scheduler.exception.SchedulerError:
    caught as: [Exception]
  scheduler.exception.Unavailable:
    caught as: [Exception, SchedulerError]
  scheduler.exception.Undecided:
    caught as: [Exception, SchedulerError]
  scheduler.exception.WillNotSchedule:
    caught as: [Exception, SchedulerError]
  scheduler.frontends.nova.manager.SchedulerManager: {}
  scheduler.rules.Hosts: {}
  scheduler.rules.Hosts.capacity:
    keywords: [key]
    positions: [1=key]
    requires: [key]
  scheduler.rules.Hosts.column:
    keywords: [function, key]
    positions: [1=key, 2=function]
    requires: [function, key]
  scheduler.rules.Hosts.free:
    keywords: [key]
    positions: [1=key]
    requires: [key]
  scheduler.rules.Hosts.matches:
    keywords: [label, values]
    positions: [1=label, 2=values]
    requires: [label, values]
  scheduler.rules.Hosts.used:
    keywords: [key]
    positions: [1=key]
    requires: [key]
  scheduler.rules.Mask: {}
  scheduler.rules.Preference: {}
  scheduler.rules.Preference.cacheable: {}
  scheduler.rules.Preference.name: {}
  scheduler.rules.Preference.score:
    keywords: [hosts]
    positions: [1=hosts]
    requires: [hosts]
  scheduler.rules.Preference.weight: {}
  scheduler.rules.Request: {}
  scheduler.rules.Rule: {}
  scheduler.rules.Rule.admits:
    keywords: [hosts]
    positions: [1=hosts]
    requires: [hosts]
  scheduler.rules.Rule.cacheable: {}
  scheduler.rules.Rule.cause: {}
  scheduler.rules.Rule.why_not:
    keywords: [service]
    positions: [1=service]
    requires: [service]
  scheduler.rules.SCALE:
    value: [1000000]
  scheduler.rules.Scores: {}
  scheduler.solver.Candidate: {}
  scheduler.solver.Candidate.__getitem__:
    keywords: [attribute]
    positions: [1=attribute]
    requires: [attribute]
  scheduler.solver.Candidate.__init__:
    keywords: [attributes, name]
    positions: [1=name, 2=attributes]
    requires: [name]
  scheduler.solver.Constraint: {}
  scheduler.solver.Constraint.__init__:
    keywords: [admits, name, score, weight]
    positions: [1=name, 2=admits, 3=score, 4=weight]
    requires: [name]
  scheduler.solver.Solver: {}
  scheduler.solver.Solver.__init__:
    keywords: [candidates]
    positions: [1=candidates]
    requires: [candidates]
  scheduler.solver.Solver.add_constraint:
    keywords: [constraint]
    positions: [1=constraint]
    requires: [constraint]
  scheduler.solver.Solver.get_solutions_iterator: {}
routes:
  GET /: {}
  GET /healthz:
    returns: [alive]
  GET /metrics: {}
  GET /openapi.json: {}
  GET /readyz:
    returns: [bus, database, ready]
  GET /v1/casts:
    requires: [host]
    returns: [parcels, parcels.casts, parcels.casts.args, parcels.casts.args.placement, parcels.casts.args.placement.generation,
      parcels.casts.args.placement.host, parcels.casts.args.placement.id, parcels.casts.args.placement.kind, parcels.casts.args.placement.numa_nodes,
      parcels.casts.args.placement.pci, parcels.casts.args.placement.pci.count, parcels.casts.args.placement.pci.kind,
      parcels.casts.args.placement.pci.numa_node, parcels.casts.context, parcels.casts.created_at, parcels.casts.host,
      parcels.casts.method, parcels.casts.topic, parcels.id]
    takes: [host, topic]
  GET /v1/decisions:
    returns: [decisions, decisions.decided_at, decisions.fixes, decisions.fixes.messages, decisions.fixes.messages.args,
      decisions.fixes.messages.method, decisions.fixes.request_spec, decisions.fixes.request_spec.availability_zone,
      decisions.fixes.request_spec.forbid, decisions.fixes.request_spec.groups, decisions.fixes.request_spec.groups.max_per_domain,
      decisions.fixes.request_spec.groups.name, decisions.fixes.request_spec.groups.partition, decisions.fixes.request_spec.groups.policy,
      decisions.fixes.request_spec.groups.scope, decisions.fixes.request_spec.hints, decisions.fixes.request_spec.near,
      decisions.fixes.request_spec.near.host, decisions.fixes.request_spec.near.instance, decisions.fixes.request_spec.near.volume,
      decisions.fixes.request_spec.near.within, decisions.fixes.request_spec.numa_nodes, decisions.fixes.request_spec.pci,
      decisions.fixes.request_spec.pci.count, decisions.fixes.request_spec.pci.kind, decisions.fixes.request_spec.pci.numa_policy,
      decisions.fixes.request_spec.prefer, decisions.fixes.request_spec.require, decisions.fixes.request_spec.resources,
      decisions.fixes.summary, decisions.host, decisions.hosts, decisions.id, decisions.kind, decisions.moving_to,
      decisions.moving_to.generation, decisions.moving_to.host, decisions.moving_to.id, decisions.moving_to.kind,
      decisions.moving_to.numa_nodes, decisions.moving_to.pci, decisions.moving_to.pci.count, decisions.moving_to.pci.kind,
      decisions.moving_to.pci.numa_node, decisions.nearest_miss, decisions.nearest_miss.host, decisions.nearest_miss.reasons,
      decisions.outcome, decisions.placement, decisions.placement.generation, decisions.placement.host, decisions.placement.id,
      decisions.placement.kind, decisions.placement.numa_nodes, decisions.placement.pci, decisions.placement.pci.count,
      decisions.placement.pci.kind, decisions.placement.pci.numa_node, decisions.project, decisions.refused_by,
      decisions.request_spec, decisions.request_spec.availability_zone, decisions.request_spec.forbid, decisions.request_spec.groups,
      decisions.request_spec.groups.max_per_domain, decisions.request_spec.groups.name, decisions.request_spec.groups.partition,
      decisions.request_spec.groups.policy, decisions.request_spec.groups.scope, decisions.request_spec.hints, decisions.request_spec.near,
      decisions.request_spec.near.host, decisions.request_spec.near.instance, decisions.request_spec.near.volume,
      decisions.request_spec.near.within, decisions.request_spec.numa_nodes, decisions.request_spec.pci, decisions.request_spec.pci.count,
      decisions.request_spec.pci.kind, decisions.request_spec.pci.numa_policy, decisions.request_spec.prefer, decisions.request_spec.require,
      decisions.request_spec.resources, decisions.runners_up, decisions.runners_up.host, decisions.runners_up.parted_by,
      decisions.summary, decisions.tried, decisions.why_not, decisions.why_not.causes, decisions.why_not.eligible,
      decisions.why_not.host, decisions.why_not.reasons, decisions.why_not.summary]
    takes: [id, limit, outcome]
  GET /v1/hosts:
    returns: [hosts, hosts.cell, hosts.enabled, hosts.host, hosts.labels, hosts.monitored, hosts.numa, hosts.numa.memory_mb,
      hosts.numa.memory_mb.capacity, hosts.numa.memory_mb.used, hosts.numa.socket, hosts.numa.vcpus, hosts.numa.vcpus.capacity,
      hosts.numa.vcpus.used, hosts.pci, hosts.pci.capacity, hosts.pci.used, hosts.rack, hosts.resources, hosts.resources.capacity,
      hosts.resources.used, hosts.topic, hosts.up, hosts.zone, next]
    takes: [limit, marker, topic, zone]
  GET /v1/moves:
    returns: [moves, moves.dest, moves.id, moves.kind, moves.reason, moves.source]
    takes: [older_than]
  GET /v1/placements:
    returns: [next, placements, placements.generation, placements.host, placements.id, placements.kind, placements.numa_nodes,
      placements.pci, placements.pci.count, placements.pci.kind, placements.pci.numa_node]
    takes: [host, kind, limit, marker]
  GET /v1/set_aside:
    returns: [messages, messages.args, messages.at, messages.cause, messages.error, messages.method, messages.request_id]
    takes: [limit]
  GET /v1/status:
    returns: [decisions, decisions.cause, decisions.count, decisions.kind, decisions.outcome, driver, latency, latency.buckets,
      latency.count, latency.sum, outbox, outbox.casts, outbox.lag_seconds, policy, serving, set_aside, topics,
      topics.disabled, topics.down, topics.hosts, topics.resources, topics.resources.capacity, topics.resources.used,
      topics.up, totals]
  POST /v1/casts/acknowledge:
    requires: [host, parcels]
    takes: [host, parcels, topic]
