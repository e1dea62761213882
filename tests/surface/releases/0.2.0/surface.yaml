# Written by `python -m tests.surface.write`. Never edit a released listing.
casts:
  compute move:
    arguments: [id, kind, mode, placement, request_spec, source]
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
    flags: [--config-file=X, --debug, --disk-gb=X, --flavor=X, --forbid=X, --format=X, --gigabytes=X, --group=X,
      --help, --kind=X, --memory-mb=X, --near=X, --not-movable, --numa-nodes=X, --pci-share=X, --pci=X, --pool=X,
      --prefer=X, --project=X, --require=X, --resource=X, --server-group=X, --spec=X, --survive=X, --url=X, --vcpus=X,
      --with=X, --within=X, --without=X, --without=X..., --zone=X, -h]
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
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --member=X, --reason=X, --url=X, -h]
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
  scheduler consolidate:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--apply, --config-file=X, --debug, --format=X, --help, --max-moves=X, --reason=X, --url=X, --wait=X,
      -h]
  scheduler db:
    flags: [--help, -h]
    requires: [a command]
  scheduler db purge:
    flags: [--config-file=X, --debug, --dry-run, --help, -h]
  scheduler db sync:
    flags: [--config-file=X, --debug, --dry-run, --help, -h]
  scheduler demo:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --port=X, --serve, -h]
  scheduler explain:
    choices: [--format=csv, --format=json, --format=table, arg1=flavor, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --host=X, --project=X, --server-group=X, --url=X, --zone=X,
      -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler history:
    choices: [--format=csv, --format=json, --format=table, arg1=host, arg1=instance, arg1=network, arg1=pool, arg1=project,
      arg1=run, arg1=token, arg1=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --host=X, --project=X, --url=X, -h]
    positions: [1=kind, 2=id]
  scheduler host:
    flags: [--help, -h]
    requires: [a command]
  scheduler host disable:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --topic=X, --url=X, -h]
    positions: [1=..., 1=host]
    requires: [arg1]
  scheduler host drain:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--apply, --config-file=X, --cross-cell, --debug, --format=X, --help, --rack=X, --reason=X, --topic=X,
      --url=X, --wait=X, --zone=X, -h]
    positions: [1=..., 1=host]
  scheduler host enable:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --topic=X, --url=X, -h]
    positions: [1=..., 1=host]
    requires: [arg1]
  scheduler host fence:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=..., 1=host]
    requires: [arg1]
  scheduler host import:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--apply, --config-file=X, --debug, --dry-run, --format=X, --help, --merge, --powered-off, --ratio=X,
      --reason=X, --reserved=X, --static, --sync, --url=X, -h]
    positions: [1=..., 1=file]
    requires: [arg1]
  scheduler host list:
    choices: [--format=csv, --format=json, --format=table, --state=disabled, --state=down, --state=fenced, --state=up,
      --state=usable, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --definitions, --format=X, --help, --state=X, --topic=X, --url=X, --zone=X,
      -h]
  scheduler host remove:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--apply, --config-file=X, --debug, --format=X, --help, --reason=X, --topic=X, --url=X, -h]
    positions: [1=host]
    requires: [arg1]
  scheduler host set:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--cell=X, --config-file=X, --cpu-level=X, --debug, --dry-run, --format=X, --help, --label=X, --no-label=X,
      --patch=X, --pool=X, --rack=X, --ratio=X, --reason=X, --reserved=X, --topic=X, --total=X, --url=X, --zone=X,
      -h]
    positions: [1=..., 1=host]
    requires: [arg1]
  scheduler host show:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --topic=X, --url=X, -h]
    positions: [1=host]
    requires: [arg1]
  scheduler host unfence:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=..., 1=host]
    requires: [arg1]
  scheduler load:
    flags: [--help, -h]
    requires: [a command]
  scheduler load import:
    choices: [--format=csv, --format=json, --format=table, --kind=instance, --kind=network, --kind=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --id-label=X, --kind=X, --query=X, --timeout=X,
      --token-file=X, --url=X, -h]
    positions: [1=PROMETHEUS_URL]
    requires: [arg1]
  scheduler load report:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --url=X, -h]
    positions: [1=kind, 2=id, 3=..., 3=RESOURCE=N]
    requires: [arg1, arg2, arg3]
  scheduler load show:
    choices: [--format=csv, --format=json, --format=table, --topic=compute, --topic=network, --topic=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --topic=X, --url=X, -h]
  scheduler maintain:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--all, --config-file=X, --cross-cell, --debug, --dry-run, --format=X, --help, --jobs=X, --max-hosts=X,
      --max-parallel=X, --rack=X, --reason=X, --run=X, --timeout=X, --url=X, --zone=X, -h]
    positions: [1=..., 1=host]
  scheduler move:
    flags: [--help, -h]
    requires: [a command]
  scheduler move begin:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --cross-cell, --debug, --dest=X, --dry-run, --format=X, --help, --reason=X, --resize=X,
      --url=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler move confirm:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler move list:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --older-than=X, --url=X, -h]
  scheduler move revert:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler nova:
    flags: [--help, -h]
    requires: [a command]
  scheduler nova check:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-dir=X, --config-file=X, --format=X, --help, -h]
  scheduler nova dashboard:
    flags: [--config-dir=X, --config-file=X, --help, -h]
  scheduler nova export:
    flags: [--config-dir=X, --config-file=X, --help, -h]
    positions: [1=directory]
    requires: [arg1]
  scheduler nova serve:
    flags: [--config-dir=X, --config-file=X, --help, -h]
  scheduler openstack:
    flags: [--help, -h]
    requires: [a command]
  scheduler openstack flavors:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --project=X, --url=X, -h]
  scheduler openstack status:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --url=X, -h]
  scheduler openstack sync:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --full, --help, -h]
  scheduler place:
    choices: [--format=csv, --format=json, --format=table, --within=cell, --within=host, --within=rack, --within=zone,
      arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --disk-gb=X, --dry-run, --forbid=X, --format=X, --gigabytes=X, --group=X,
      --help, --memory-mb=X, --near=X, --not-movable, --numa-nodes=X, --pci-share=X, --pci=X, --pool=X, --prefer=X,
      --project=X, --require=X, --resource=X, --spec=X, --url=X, --vcpus=X, --within=X, --zone=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler placement:
    flags: [--help, -h]
    requires: [a command]
  scheduler placement import:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--apply, --config-file=X, --debug, --dry-run, --format=X, --help, --merge, --powered-off, --ratio=X,
      --reason=X, --reserved=X, --static, --sync, --url=X, -h]
    positions: [1=..., 1=file]
    requires: [arg1]
  scheduler placement list:
    choices: [--format=csv, --format=json, --format=table, --kind=instance, --kind=network, --kind=volume]
    flags: [--config-file=X, --debug, --format=X, --help, --host=X, --kind=X, --project=X, --url=X, -h]
  scheduler placement update:
    choices: [--format=csv, --format=json, --format=table, --within=cell, --within=host, --within=rack, --within=zone,
      arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --disk-gb=X, --dry-run, --forbid=X, --format=X, --gigabytes=X, --group=X,
      --help, --host=X, --memory-mb=X, --near=X, --no-group=X, --not-movable, --numa-nodes=X, --pci-share=X, --pci=X,
      --pool=X, --prefer=X, --project=X, --reason=X, --require=X, --resource=X, --spec=X, --url=X, --vcpus=X, --within=X,
      --zone=X, -h]
    positions: [1=kind, 2=..., 2=id]
    requires: [arg1]
  scheduler pool:
    flags: [--help, -h]
    requires: [a command]
  scheduler pool list:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --url=X, -h]
  scheduler pool set:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--any-project, --config-file=X, --debug, --dry-run, --format=X, --help, --no-policy, --policy=X, --projects,
      --projects=X, --projects=X..., --reason=X, --spare-hosts=X, --url=X, -h]
    positions: [1=pool]
    requires: [arg1]
  scheduler project:
    flags: [--help, -h]
    requires: [a command]
  scheduler project set:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --no-pool, --no-quota, --no-quota=X, --no-quota=X...,
      --pool=X, --quota=X, --quota=X..., --reason=X, --url=X, -h]
    positions: [1=project]
    requires: [arg1]
  scheduler rebalance:
    choices: [--by=allocation, --by=load, --format=csv, --format=json, --format=table, --kind=instance, --kind=network,
      --kind=volume, --within=cell, --within=host, --within=rack, --within=zone]
    flags: [--apply, --by=X, --config-file=X, --cross-cell, --debug, --disk-gb=X, --forbid=X, --format=X, --gigabytes=X,
      --group=X, --help, --kind=X, --max-moves=X, --memory-mb=X, --near=X, --not-movable, --numa-nodes=X, --pci-share=X,
      --pci=X, --pool=X, --prefer=X, --reason=X, --repair-only, --require=X, --resource=X, --spec=X, --url=X, --vcpus=X,
      --wait=X, --within=X, --zone=X, -h]
  scheduler release:
    choices: [--format=csv, --format=json, --format=table, arg1=instance, arg1=network, arg1=volume]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=kind, 2=id]
    requires: [arg1, arg2]
  scheduler replay:
    choices: [--format=csv, --format=json, --format=table, --policy=consolidate, --policy=pack, --policy=spread]
    flags: [--compare, --config-file=X, --debug, --driver=X, --format=X, --help, --policy=X, -h]
    positions: [1=hosts, 2=requests]
    requires: [arg1, arg2]
  scheduler run:
    flags: [--help, -h]
    requires: [a command]
  scheduler run cancel:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=id]
    requires: [arg1]
  scheduler run finish:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=id, 2=..., 2=host]
    requires: [arg1, arg2]
  scheduler run list:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--active, --config-file=X, --debug, --format=X, --help, --url=X, -h]
  scheduler run pause:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=id]
    requires: [arg1]
  scheduler run resume:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --reason=X, --url=X, -h]
    positions: [1=id]
    requires: [arg1]
  scheduler run show:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --url=X, --wait=X, -h]
    positions: [1=id]
    requires: [arg1]
  scheduler run start:
    choices: [--by=allocation, --by=load, --format=csv, --format=json, --format=table, arg1=consolidate, arg1=drain,
      arg1=maintenance, arg1=rebalance, arg1=recover]
    flags: [--by=X, --config-file=X, --cross-cell, --debug, --dry-run, --format=X, --help, --max-hosts=X, --max-moves=X,
      --max-parallel=X, --rack=X, --reason=X, --url=X, --wait=X, --zone=X, -h]
    positions: [1=goal, 2=..., 2=host]
    requires: [arg1]
  scheduler search:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --limit=X, --url=X, -h]
    positions: [1=text]
    requires: [arg1]
  scheduler serve:
    flags: [--config-file=X, --debug, --help, -h]
  scheduler set-aside:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --limit=X, --url=X, -h]
  scheduler status:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --url=X, -h]
  scheduler token:
    flags: [--help, -h]
    requires: [a command]
  scheduler token create:
    choices: [--format=csv, --format=json, --format=table, --role=admin, --role=host, --role=member, --role=reader]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --project=X, --role=X, --url=X, -h]
    positions: [1=name]
    requires: [--role, arg1]
  scheduler token list:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --format=X, --help, --url=X, -h]
  scheduler token revoke:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --debug, --dry-run, --format=X, --help, --url=X, -h]
    positions: [1=name]
    requires: [arg1]
  scheduler usage:
    choices: [--format=csv, --format=json, --format=table]
    flags: [--config-file=X, --days=X, --debug, --format=X, --help, --project=X, --url=X, -h]
  scheduler whoami:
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
    names: [mysql, nova, openstack, postgresql]
  oslo.config.opts:
    names: [scheduler]
  oslo.policy.policies:
    names: [scheduler]
  scheduler.drivers:
    names: [chance, constraint, simple, zone]
given to plug-ins:
  'admits: hosts':
    members: [__len__, capacity, column, free, matches, name, used]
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
    members: [get_best_host, get_candidate_hosts, get_eligible_hosts, get_instance_hosts_sorted, get_network_hosts_sorted,
      get_volume_hosts_sorted, record_instance_scheduled, record_network_scheduled, record_scheduled, record_volume_scheduled,
      service_get_all_by_topic]
  'score: hosts':
    members: [__len__, capacity, column, free, matches, name, used]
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
    returns: [breaches, breaches.check, breaches.detail, breaches.subject, hosts, mirror, mirror.age_seconds, mirror.cloud,
      mirror.error, mirror.execute, mirror.synced_at, ok, placements]
  begin_move:
    requires: [id, kind]
    returns: [generation, host, id, kind, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind, pci.numa_node, pci.share]
    takes: [allow_cross_cell_move, dest, id, kind, options, options.dry_run, reason, resources]
  begin_moves:
    requires: [moves]
    returns: [begun, begun.generation, begun.host, begun.id, begun.kind, begun.mirror, begun.mirror.age_seconds,
      begun.mirror.cloud, begun.mirror.error, begun.mirror.execute, begun.mirror.synced_at, begun.numa_nodes, begun.pci,
      begun.pci.count, begun.pci.devices, begun.pci.kind, begun.pci.numa_node, begun.pci.share, mirror, mirror.age_seconds,
      mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, reason, waiting, waiting.after, waiting.dest,
      waiting.id, waiting.kind, waiting.name, waiting.numa_nodes, waiting.reason, waiting.source, waiting.together]
    takes: [allow_cross_cell_move, moves, moves.after, moves.dest, moves.id, moves.kind, moves.name, moves.numa_nodes,
      moves.reason, moves.source, moves.together, reason]
  cancel_run:
    requires: [id]
    takes: [dry_run, id, reason]
  capacity:
    returns: [by_zone, count, displaced, exact, homeless, mirror, mirror.age_seconds, mirror.cloud, mirror.error,
      mirror.execute, mirror.synced_at, unknown, without_quota]
    takes: [flavor, kind, request_spec, request_spec.availability_zone, request_spec.forbid, request_spec.groups,
      request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition, request_spec.groups.policy,
      request_spec.groups.scope, request_spec.hints, request_spec.movable, request_spec.near, request_spec.near.host,
      request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci,
      request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share, request_spec.pool,
      request_spec.prefer, request_spec.require, request_spec.resources, server_group, with, with.cell, with.cpu_level,
      with.enabled, with.host, with.labels, with.monitored, with.numa, with.numa.memory_mb, with.numa.socket, with.numa.vcpus,
      with.pci, with.pci.count, with.pci.kind, with.pci.numa_node, with.pool, with.rack, with.resources, with.resources.ratio,
      with.resources.reserved, with.resources.total, with.topic, with.zone, without]
  check_survival:
    returns: [displaced, domains, domains.hosts, domains.instances, domains.name, domains.reason, domains.survives,
      homeless, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, survives]
    takes: [scope, with, with.cell, with.cpu_level, with.enabled, with.host, with.labels, with.monitored, with.numa,
      with.numa.memory_mb, with.numa.socket, with.numa.vcpus, with.pci, with.pci.count, with.pci.kind, with.pci.numa_node,
      with.pool, with.rack, with.resources, with.resources.ratio, with.resources.reserved, with.resources.total,
      with.topic, with.zone, without]
  confirm_move:
    requires: [id, kind]
    returns: [generation, host, id, kind, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind, pci.numa_node, pci.share]
    takes: [generation, id, kind, reason]
  create_token:
    requires: [name, role]
    returns: [created_at, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      name, project, role, token]
    takes: [name, options, options.dry_run, project, role]
  create_volume:
    requires: [request_spec, volume_id]
    returns: [generation, host, id, kind, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind, pci.numa_node, pci.share]
    takes: [availability_zone, options, options.dry_run, request_spec, request_spec.availability_zone, request_spec.forbid,
      request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.movable, request_spec.near,
      request_spec.near.host, request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes,
      request_spec.pci, request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share,
      request_spec.pool, request_spec.prefer, request_spec.require, request_spec.resources, topic, volume_id]
  explain:
    requires: [id, kind]
    returns: [decided_at, fixes, fixes.messages, fixes.messages.args, fixes.messages.method, fixes.request_spec,
      fixes.request_spec.availability_zone, fixes.request_spec.forbid, fixes.request_spec.groups, fixes.request_spec.groups.max_per_domain,
      fixes.request_spec.groups.name, fixes.request_spec.groups.partition, fixes.request_spec.groups.policy, fixes.request_spec.groups.scope,
      fixes.request_spec.hints, fixes.request_spec.movable, fixes.request_spec.near, fixes.request_spec.near.host,
      fixes.request_spec.near.instance, fixes.request_spec.near.volume, fixes.request_spec.near.within, fixes.request_spec.numa_nodes,
      fixes.request_spec.pci, fixes.request_spec.pci.count, fixes.request_spec.pci.kind, fixes.request_spec.pci.numa_policy,
      fixes.request_spec.pci.share, fixes.request_spec.pool, fixes.request_spec.prefer, fixes.request_spec.require,
      fixes.request_spec.resources, fixes.start_hosts, fixes.summary, host, host_is_fenced, hosts, id, kind, mirror,
      mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, moving_to, moving_to.generation,
      moving_to.host, moving_to.id, moving_to.kind, moving_to.mirror, moving_to.mirror.age_seconds, moving_to.mirror.cloud,
      moving_to.mirror.error, moving_to.mirror.execute, moving_to.mirror.synced_at, moving_to.numa_nodes, moving_to.pci,
      moving_to.pci.count, moving_to.pci.devices, moving_to.pci.kind, moving_to.pci.numa_node, moving_to.pci.share,
      nearest_miss, nearest_miss.host, nearest_miss.reasons, outcome, placement, placement.generation, placement.host,
      placement.id, placement.kind, placement.mirror, placement.mirror.age_seconds, placement.mirror.cloud, placement.mirror.error,
      placement.mirror.execute, placement.mirror.synced_at, placement.numa_nodes, placement.pci, placement.pci.count,
      placement.pci.devices, placement.pci.kind, placement.pci.numa_node, placement.pci.share, pool, project, refused_by,
      request_spec, request_spec.availability_zone, request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain,
      request_spec.groups.name, request_spec.groups.partition, request_spec.groups.policy, request_spec.groups.scope,
      request_spec.hints, request_spec.movable, request_spec.near, request_spec.near.host, request_spec.near.instance,
      request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci, request_spec.pci.count,
      request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share, request_spec.pool, request_spec.prefer,
      request_spec.require, request_spec.resources, runners_up, runners_up.host, runners_up.parted_by, summary,
      tried, unknown, why_not, why_not.causes, why_not.eligible, why_not.host, why_not.reasons, why_not.summary]
    takes: [host, id, kind]
  explain_request:
    returns: [decided_at, fixes, fixes.messages, fixes.messages.args, fixes.messages.method, fixes.request_spec,
      fixes.request_spec.availability_zone, fixes.request_spec.forbid, fixes.request_spec.groups, fixes.request_spec.groups.max_per_domain,
      fixes.request_spec.groups.name, fixes.request_spec.groups.partition, fixes.request_spec.groups.policy, fixes.request_spec.groups.scope,
      fixes.request_spec.hints, fixes.request_spec.movable, fixes.request_spec.near, fixes.request_spec.near.host,
      fixes.request_spec.near.instance, fixes.request_spec.near.volume, fixes.request_spec.near.within, fixes.request_spec.numa_nodes,
      fixes.request_spec.pci, fixes.request_spec.pci.count, fixes.request_spec.pci.kind, fixes.request_spec.pci.numa_policy,
      fixes.request_spec.pci.share, fixes.request_spec.pool, fixes.request_spec.prefer, fixes.request_spec.require,
      fixes.request_spec.resources, fixes.start_hosts, fixes.summary, host, host_is_fenced, hosts, id, kind, mirror,
      mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, moving_to, moving_to.generation,
      moving_to.host, moving_to.id, moving_to.kind, moving_to.mirror, moving_to.mirror.age_seconds, moving_to.mirror.cloud,
      moving_to.mirror.error, moving_to.mirror.execute, moving_to.mirror.synced_at, moving_to.numa_nodes, moving_to.pci,
      moving_to.pci.count, moving_to.pci.devices, moving_to.pci.kind, moving_to.pci.numa_node, moving_to.pci.share,
      nearest_miss, nearest_miss.host, nearest_miss.reasons, outcome, placement, placement.generation, placement.host,
      placement.id, placement.kind, placement.mirror, placement.mirror.age_seconds, placement.mirror.cloud, placement.mirror.error,
      placement.mirror.execute, placement.mirror.synced_at, placement.numa_nodes, placement.pci, placement.pci.count,
      placement.pci.devices, placement.pci.kind, placement.pci.numa_node, placement.pci.share, pool, project, refused_by,
      request_spec, request_spec.availability_zone, request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain,
      request_spec.groups.name, request_spec.groups.partition, request_spec.groups.policy, request_spec.groups.scope,
      request_spec.hints, request_spec.movable, request_spec.near, request_spec.near.host, request_spec.near.instance,
      request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci, request_spec.pci.count,
      request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share, request_spec.pool, request_spec.prefer,
      request_spec.require, request_spec.resources, runners_up, runners_up.host, runners_up.parted_by, summary,
      tried, unknown, why_not, why_not.causes, why_not.eligible, why_not.host, why_not.reasons, why_not.summary]
    takes: [flavor, kind, request_spec, request_spec.availability_zone, request_spec.forbid, request_spec.groups,
      request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition, request_spec.groups.policy,
      request_spec.groups.scope, request_spec.hints, request_spec.movable, request_spec.near, request_spec.near.host,
      request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes, request_spec.pci,
      request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share, request_spec.pool,
      request_spec.prefer, request_spec.require, request_spec.resources, server_group]
  fence_host:
    requires: [host]
    takes: [host, reason]
  finish_host:
    requires: [host, id]
    takes: [dry_run, host, id, reason]
  heartbeat:
    requires: [host]
    takes: [host, topic]
  import_hosts:
    requires: [hosts]
    returns: [added, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, updated]
    takes: [dry_run, hosts, hosts.cell, hosts.cpu_level, hosts.enabled, hosts.host, hosts.labels, hosts.monitored,
      hosts.numa, hosts.numa.memory_mb, hosts.numa.socket, hosts.numa.vcpus, hosts.pci, hosts.pci.count, hosts.pci.kind,
      hosts.pci.numa_node, hosts.pool, hosts.rack, hosts.resources, hosts.resources.ratio, hosts.resources.reserved,
      hosts.resources.total, hosts.topic, hosts.up, hosts.zone, static]
  import_inventory:
    returns: [added, changes, changes.action, changes.field, changes.id, changes.kind, changes.new, changes.old,
      changes.topic, imported, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      overbooked, unchanged, updated]
    takes: [dry_run, hosts, merge, placements, placements.cluster, placements.generation, placements.host, placements.id,
      placements.kind, placements.numa_nodes, placements.pci, placements.pci.count, placements.pci.devices, placements.pci.kind,
      placements.pci.numa_node, placements.pci.share, placements.project, placements.request_spec, placements.request_spec.availability_zone,
      placements.request_spec.forbid, placements.request_spec.groups, placements.request_spec.groups.max_per_domain,
      placements.request_spec.groups.name, placements.request_spec.groups.partition, placements.request_spec.groups.policy,
      placements.request_spec.groups.scope, placements.request_spec.hints, placements.request_spec.movable, placements.request_spec.near,
      placements.request_spec.near.host, placements.request_spec.near.instance, placements.request_spec.near.volume,
      placements.request_spec.near.within, placements.request_spec.numa_nodes, placements.request_spec.pci, placements.request_spec.pci.count,
      placements.request_spec.pci.kind, placements.request_spec.pci.numa_policy, placements.request_spec.pci.share,
      placements.request_spec.pool, placements.request_spec.prefer, placements.request_spec.require, placements.request_spec.resources,
      reason, static, sync_kinds, sync_topics, use, use.host, use.includes_reserved, use.resources, use.topic]
  import_placements:
    requires: [placements]
    returns: [imported, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      unchanged]
    takes: [options, options.dry_run, placements, placements.cluster, placements.generation, placements.host, placements.id,
      placements.kind, placements.numa_nodes, placements.pci, placements.pci.count, placements.pci.devices, placements.pci.kind,
      placements.pci.numa_node, placements.pci.share, placements.project, placements.request_spec, placements.request_spec.availability_zone,
      placements.request_spec.forbid, placements.request_spec.groups, placements.request_spec.groups.max_per_domain,
      placements.request_spec.groups.name, placements.request_spec.groups.partition, placements.request_spec.groups.policy,
      placements.request_spec.groups.scope, placements.request_spec.hints, placements.request_spec.movable, placements.request_spec.near,
      placements.request_spec.near.host, placements.request_spec.near.instance, placements.request_spec.near.volume,
      placements.request_spec.near.within, placements.request_spec.numa_nodes, placements.request_spec.pci, placements.request_spec.pci.count,
      placements.request_spec.pci.kind, placements.request_spec.pci.numa_policy, placements.request_spec.pci.share,
      placements.request_spec.pool, placements.request_spec.prefer, placements.request_spec.require, placements.request_spec.resources,
      reason]
  list_decisions:
    returns: [decisions, decisions.decided_at, decisions.fixes, decisions.fixes.messages, decisions.fixes.messages.args,
      decisions.fixes.messages.method, decisions.fixes.request_spec, decisions.fixes.request_spec.availability_zone,
      decisions.fixes.request_spec.forbid, decisions.fixes.request_spec.groups, decisions.fixes.request_spec.groups.max_per_domain,
      decisions.fixes.request_spec.groups.name, decisions.fixes.request_spec.groups.partition, decisions.fixes.request_spec.groups.policy,
      decisions.fixes.request_spec.groups.scope, decisions.fixes.request_spec.hints, decisions.fixes.request_spec.movable,
      decisions.fixes.request_spec.near, decisions.fixes.request_spec.near.host, decisions.fixes.request_spec.near.instance,
      decisions.fixes.request_spec.near.volume, decisions.fixes.request_spec.near.within, decisions.fixes.request_spec.numa_nodes,
      decisions.fixes.request_spec.pci, decisions.fixes.request_spec.pci.count, decisions.fixes.request_spec.pci.kind,
      decisions.fixes.request_spec.pci.numa_policy, decisions.fixes.request_spec.pci.share, decisions.fixes.request_spec.pool,
      decisions.fixes.request_spec.prefer, decisions.fixes.request_spec.require, decisions.fixes.request_spec.resources,
      decisions.fixes.start_hosts, decisions.fixes.summary, decisions.host, decisions.host_is_fenced, decisions.hosts,
      decisions.id, decisions.kind, decisions.mirror, decisions.mirror.age_seconds, decisions.mirror.cloud, decisions.mirror.error,
      decisions.mirror.execute, decisions.mirror.synced_at, decisions.moving_to, decisions.moving_to.generation,
      decisions.moving_to.host, decisions.moving_to.id, decisions.moving_to.kind, decisions.moving_to.mirror, decisions.moving_to.mirror.age_seconds,
      decisions.moving_to.mirror.cloud, decisions.moving_to.mirror.error, decisions.moving_to.mirror.execute, decisions.moving_to.mirror.synced_at,
      decisions.moving_to.numa_nodes, decisions.moving_to.pci, decisions.moving_to.pci.count, decisions.moving_to.pci.devices,
      decisions.moving_to.pci.kind, decisions.moving_to.pci.numa_node, decisions.moving_to.pci.share, decisions.nearest_miss,
      decisions.nearest_miss.host, decisions.nearest_miss.reasons, decisions.outcome, decisions.placement, decisions.placement.generation,
      decisions.placement.host, decisions.placement.id, decisions.placement.kind, decisions.placement.mirror, decisions.placement.mirror.age_seconds,
      decisions.placement.mirror.cloud, decisions.placement.mirror.error, decisions.placement.mirror.execute, decisions.placement.mirror.synced_at,
      decisions.placement.numa_nodes, decisions.placement.pci, decisions.placement.pci.count, decisions.placement.pci.devices,
      decisions.placement.pci.kind, decisions.placement.pci.numa_node, decisions.placement.pci.share, decisions.pool,
      decisions.project, decisions.refused_by, decisions.request_spec, decisions.request_spec.availability_zone,
      decisions.request_spec.forbid, decisions.request_spec.groups, decisions.request_spec.groups.max_per_domain,
      decisions.request_spec.groups.name, decisions.request_spec.groups.partition, decisions.request_spec.groups.policy,
      decisions.request_spec.groups.scope, decisions.request_spec.hints, decisions.request_spec.movable, decisions.request_spec.near,
      decisions.request_spec.near.host, decisions.request_spec.near.instance, decisions.request_spec.near.volume,
      decisions.request_spec.near.within, decisions.request_spec.numa_nodes, decisions.request_spec.pci, decisions.request_spec.pci.count,
      decisions.request_spec.pci.kind, decisions.request_spec.pci.numa_policy, decisions.request_spec.pci.share,
      decisions.request_spec.pool, decisions.request_spec.prefer, decisions.request_spec.require, decisions.request_spec.resources,
      decisions.runners_up, decisions.runners_up.host, decisions.runners_up.parted_by, decisions.summary, decisions.tried,
      decisions.unknown, decisions.why_not, decisions.why_not.causes, decisions.why_not.eligible, decisions.why_not.host,
      decisions.why_not.reasons, decisions.why_not.summary, mirror, mirror.age_seconds, mirror.cloud, mirror.error,
      mirror.execute, mirror.synced_at]
    takes: [id, limit, outcome]
  list_events:
    returns: [events, events.action, events.actor, events.at, events.changes, events.changes.new, events.changes.old,
      events.host, events.id, events.kind, events.method, events.other_host, events.project, events.reason, events.request_id,
      events.topic, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, next]
    takes: [host, id, kind, limit, marker, newest_first, project]
  list_flavors:
    returns: [flavors, flavors.id, flavors.name, flavors.request_spec, flavors.request_spec.availability_zone, flavors.request_spec.forbid,
      flavors.request_spec.groups, flavors.request_spec.groups.max_per_domain, flavors.request_spec.groups.name,
      flavors.request_spec.groups.partition, flavors.request_spec.groups.policy, flavors.request_spec.groups.scope,
      flavors.request_spec.hints, flavors.request_spec.movable, flavors.request_spec.near, flavors.request_spec.near.host,
      flavors.request_spec.near.instance, flavors.request_spec.near.volume, flavors.request_spec.near.within, flavors.request_spec.numa_nodes,
      flavors.request_spec.pci, flavors.request_spec.pci.count, flavors.request_spec.pci.kind, flavors.request_spec.pci.numa_policy,
      flavors.request_spec.pci.share, flavors.request_spec.pool, flavors.request_spec.prefer, flavors.request_spec.require,
      flavors.request_spec.resources, flavors.unknown, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at]
  list_hosts:
    returns: [hosts, hosts.cell, hosts.cpu_level, hosts.definition, hosts.enabled, hosts.fenced, hosts.host, hosts.labels,
      hosts.monitored, hosts.numa, hosts.numa.memory_mb, hosts.numa.memory_mb.capacity, hosts.numa.memory_mb.used,
      hosts.numa.socket, hosts.numa.vcpus, hosts.numa.vcpus.capacity, hosts.numa.vcpus.used, hosts.pci, hosts.pci.capacity,
      hosts.pci.kind, hosts.pci.numa_node, hosts.pci.shared, hosts.pci.shared.device, hosts.pci.shared.used, hosts.pci.used,
      hosts.pool, hosts.rack, hosts.resources, hosts.resources.capacity, hosts.resources.used, hosts.run, hosts.topic,
      hosts.up, hosts.zone, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      next]
    takes: [definitions, limit, marker, names, topic, zone]
  list_moves:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, moves, moves.age_seconds,
      moves.dest, moves.id, moves.kind, moves.reason, moves.source]
    takes: [older_than]
  list_placements:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, next, placements,
      placements.cluster, placements.generation, placements.host, placements.id, placements.kind, placements.moving_to,
      placements.numa_nodes, placements.pci, placements.pci.count, placements.pci.devices, placements.pci.kind,
      placements.pci.numa_node, placements.pci.share, placements.pool, placements.project, placements.resources]
    takes: [host, kind, limit, marker, project]
  list_pools:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, pools, pools.hosts,
      pools.policy, pools.pool, pools.projects, pools.resources, pools.resources.capacity, pools.resources.used,
      pools.spare_hosts]
  list_runs:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, next, runs,
      runs.actor, runs.changed_at, runs.goal, runs.id, runs.moves, runs.moves.confirmed, runs.moves.failed, runs.moves.under_way,
      runs.moves.waiting, runs.reason, runs.started_at, runs.state]
    takes: [active, limit, marker]
  list_set_aside:
    returns: [messages, messages.args, messages.at, messages.cause, messages.error, messages.method, messages.request_id,
      mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at]
    takes: [limit]
  list_tokens:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, tokens,
      tokens.created_at, tokens.name, tokens.project, tokens.role]
  pause_run:
    requires: [id]
    takes: [dry_run, id, reason]
  plan_consolidation:
    returns: [complete, emptied, host_loads, host_loads.after, host_loads.before, host_loads.host, host_loads.topic,
      keep_on, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, moves,
      moves.after, moves.dest, moves.id, moves.kind, moves.numa_nodes, moves.reason, moves.source, moves.together]
    takes: [host_loads, max_moves]
  plan_evacuation:
    requires: [hosts]
    returns: [afterwards, afterwards.at_risk, afterwards.checked, afterwards.hosts, afterwards.survives, host_loads,
      host_loads.after, host_loads.before, host_loads.host, host_loads.topic, mirror, mirror.age_seconds, mirror.cloud,
      mirror.error, mirror.execute, mirror.synced_at, moves, moves.after, moves.dest, moves.id, moves.kind, moves.numa_nodes,
      moves.reason, moves.source, moves.together, optimal, remaining, remaining.host, remaining.topic, remaining.used,
      stuck, stuck.host, stuck.id, stuck.kind, stuck.reason, topics]
    takes: [allow_cross_cell_move, host_loads, hosts, move_groups, topic]
  plan_maintenance:
    requires: [hosts]
    returns: [complete, left_out, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      stuck, stuck.host, stuck.id, stuck.kind, stuck.reason, waves, waves.host_loads, waves.host_loads.after, waves.host_loads.before,
      waves.host_loads.host, waves.host_loads.topic, waves.hosts, waves.moves, waves.moves.after, waves.moves.dest,
      waves.moves.id, waves.moves.kind, waves.moves.numa_nodes, waves.moves.reason, waves.moves.source, waves.moves.together]
    takes: [allow_cross_cell_move, host_loads, hosts, max_hosts]
  plan_rebalance:
    requires: [max_moves]
    returns: [complete, fits, host, host_loads, host_loads.after, host_loads.before, host_loads.host, host_loads.topic,
      load, load.measured, load.missing, load.stale, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, moves, moves.after, moves.dest, moves.id, moves.kind, moves.numa_nodes, moves.reason, moves.source,
      moves.together, notes, peak_load, peak_load.after, peak_load.before, unrepaired]
    takes: [allow_cross_cell_move, by, fit, fit.availability_zone, fit.forbid, fit.groups, fit.groups.max_per_domain,
      fit.groups.name, fit.groups.partition, fit.groups.policy, fit.groups.scope, fit.hints, fit.movable, fit.near,
      fit.near.host, fit.near.instance, fit.near.volume, fit.near.within, fit.numa_nodes, fit.pci, fit.pci.count,
      fit.pci.kind, fit.pci.numa_policy, fit.pci.share, fit.pool, fit.prefer, fit.require, fit.resources, host_loads,
      kind, max_moves, move_groups, repair_only, topic]
  register_host:
    requires: [host]
    takes: [host, host.cell, host.cpu_level, host.enabled, host.host, host.labels, host.monitored, host.numa, host.numa.memory_mb,
      host.numa.socket, host.numa.vcpus, host.pci, host.pci.count, host.pci.kind, host.pci.numa_node, host.pool,
      host.rack, host.resources, host.resources.ratio, host.resources.reserved, host.resources.total, host.topic,
      host.up, host.zone]
  release:
    requires: [id, kind]
    takes: [id, kind, reason]
  release_cluster:
    requires: [cluster_id]
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, released,
      released.id, released.kind]
    takes: [cluster_id, members, members.id, members.kind, members.request_spec, members.request_spec.availability_zone,
      members.request_spec.forbid, members.request_spec.groups, members.request_spec.groups.max_per_domain, members.request_spec.groups.name,
      members.request_spec.groups.partition, members.request_spec.groups.policy, members.request_spec.groups.scope,
      members.request_spec.hints, members.request_spec.movable, members.request_spec.near, members.request_spec.near.host,
      members.request_spec.near.instance, members.request_spec.near.volume, members.request_spec.near.within, members.request_spec.numa_nodes,
      members.request_spec.pci, members.request_spec.pci.count, members.request_spec.pci.kind, members.request_spec.pci.numa_policy,
      members.request_spec.pci.share, members.request_spec.pool, members.request_spec.prefer, members.request_spec.require,
      members.request_spec.resources, reason]
  remove_host:
    requires: [host]
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, removed,
      removed.host, removed.topic]
    takes: [dry_run, host, reason, topic]
  report_failure:
    requires: [host, id, kind]
    returns: [generation, host, id, kind, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind, pci.numa_node, pci.share]
    takes: [host, id, kind, reason]
  report_load:
    requires: [loads]
    takes: [loads, loads.id, loads.kind, loads.resources]
  resume_run:
    requires: [id]
    takes: [dry_run, id, reason]
  revert_move:
    requires: [id, kind]
    returns: [generation, host, id, kind, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind, pci.numa_node, pci.share]
    takes: [generation, id, kind, reason]
  revoke_token:
    requires: [name]
    takes: [name, options, options.dry_run]
  run_instance:
    requires: [instance_id, request_spec]
    returns: [generation, host, id, kind, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind, pci.numa_node, pci.share]
    takes: [availability_zone, instance_id, options, options.dry_run, request_spec, request_spec.availability_zone,
      request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.movable, request_spec.near,
      request_spec.near.host, request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes,
      request_spec.pci, request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share,
      request_spec.pool, request_spec.prefer, request_spec.require, request_spec.resources, topic]
  schedule_cluster:
    requires: [cluster_id, members]
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, placements,
      placements.generation, placements.host, placements.id, placements.kind, placements.mirror, placements.mirror.age_seconds,
      placements.mirror.cloud, placements.mirror.error, placements.mirror.execute, placements.mirror.synced_at,
      placements.numa_nodes, placements.pci, placements.pci.count, placements.pci.devices, placements.pci.kind,
      placements.pci.numa_node, placements.pci.share]
    takes: [cluster_id, members, members.id, members.kind, members.request_spec, members.request_spec.availability_zone,
      members.request_spec.forbid, members.request_spec.groups, members.request_spec.groups.max_per_domain, members.request_spec.groups.name,
      members.request_spec.groups.partition, members.request_spec.groups.policy, members.request_spec.groups.scope,
      members.request_spec.hints, members.request_spec.movable, members.request_spec.near, members.request_spec.near.host,
      members.request_spec.near.instance, members.request_spec.near.volume, members.request_spec.near.within, members.request_spec.numa_nodes,
      members.request_spec.pci, members.request_spec.pci.count, members.request_spec.pci.kind, members.request_spec.pci.numa_policy,
      members.request_spec.pci.share, members.request_spec.pool, members.request_spec.prefer, members.request_spec.require,
      members.request_spec.resources, options, options.dry_run]
  schedule_run_instance:
    requires: [instance_id, request_spec]
    returns: [generation, host, id, kind, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind, pci.numa_node, pci.share]
    takes: [availability_zone, instance_id, options, options.dry_run, request_spec, request_spec.availability_zone,
      request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.movable, request_spec.near,
      request_spec.near.host, request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes,
      request_spec.pci, request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share,
      request_spec.pool, request_spec.prefer, request_spec.require, request_spec.resources, topic]
  search:
    requires: [text]
    returns: [complete, hosts, hosts.cell, hosts.cpu_level, hosts.enabled, hosts.fenced, hosts.host, hosts.labels,
      hosts.monitored, hosts.numa, hosts.numa.memory_mb, hosts.numa.memory_mb.capacity, hosts.numa.memory_mb.used,
      hosts.numa.socket, hosts.numa.vcpus, hosts.numa.vcpus.capacity, hosts.numa.vcpus.used, hosts.pci, hosts.pci.capacity,
      hosts.pci.kind, hosts.pci.numa_node, hosts.pci.shared, hosts.pci.shared.device, hosts.pci.shared.used, hosts.pci.used,
      hosts.pool, hosts.rack, hosts.resources, hosts.resources.capacity, hosts.resources.used, hosts.run, hosts.topic,
      hosts.up, hosts.zone, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      placements, placements.host, placements.id, placements.kind, placements.outcome, placements.project, projects,
      projects.project]
    takes: [limit, text]
  set_host_enabled:
    requires: [enabled, host]
    takes: [enabled, host, reason, topic]
  set_network_host:
    requires: [network_id]
    returns: [generation, host, id, kind, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind, pci.numa_node, pci.share]
    takes: [availability_zone, network_id, options, options.dry_run, request_spec, request_spec.availability_zone,
      request_spec.forbid, request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.movable, request_spec.near,
      request_spec.near.host, request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes,
      request_spec.pci, request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share,
      request_spec.pool, request_spec.prefer, request_spec.require, request_spec.resources, topic]
  set_pool:
    requires: [pool]
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, policy,
      pool, projects, spare_hosts]
    takes: [dry_run, policy, pool, projects, reason, spare_hosts]
  set_project:
    requires: [project]
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, pool, project,
      quota, used]
    takes: [dry_run, pool, project, quota, reason]
  show_caller:
    returns: [actor, methods, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      project]
  show_cluster:
    requires: [cluster_id]
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, placements,
      placements.generation, placements.host, placements.id, placements.kind, placements.mirror, placements.mirror.age_seconds,
      placements.mirror.cloud, placements.mirror.error, placements.mirror.execute, placements.mirror.synced_at,
      placements.numa_nodes, placements.pci, placements.pci.count, placements.pci.devices, placements.pci.kind,
      placements.pci.numa_node, placements.pci.share]
    takes: [cluster_id]
  show_host_resources:
    requires: [host]
    returns: [arriving, arriving.dest, arriving.id, arriving.kind, arriving.project, arriving.resources, arriving.source,
      cell, cpu_level, definition, enabled, fenced, host, labels, mirror, mirror.age_seconds, mirror.cloud, mirror.error,
      mirror.execute, mirror.synced_at, monitored, numa, numa.memory_mb, numa.memory_mb.capacity, numa.memory_mb.used,
      numa.socket, numa.vcpus, numa.vcpus.capacity, numa.vcpus.used, pci, pci.capacity, pci.kind, pci.numa_node,
      pci.shared, pci.shared.device, pci.shared.used, pci.used, pool, rack, recent_failures, resources, resources.capacity,
      resources.used, run, seen_at, topic, up, zone]
    takes: [host, topic]
  show_load:
    returns: [hosts, hosts.allocated, hosts.host, hosts.load, hosts.measured, hosts.missing, hosts.stale, measured,
      mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, missing, notes,
      stale]
    takes: [topic]
  show_mirror:
    returns: [is_mirror, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      ordered, unknown]
  show_run:
    requires: [id]
    returns: [actor, awaited, changed_at, emptying, finished, goal, hosts, id, max_hosts, max_moves, max_parallel,
      mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, moves, moves.confirmed,
      moves.failed, moves.under_way, moves.waiting, ready, reason, started_at, state, stuck, stuck.host, stuck.id,
      stuck.kind, stuck.reason]
    takes: [id]
  show_trends:
    returns: [min_days, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      pools, pools.days, pools.enough_history, pools.pool, pools.resources, pools.resources.capacity, pools.resources.daily_use,
      pools.resources.growth_per_day, pools.resources.resource, pools.resources.runs_out_at, pools.resources.used]
    takes: [days]
  show_usage:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, projects,
      projects.mirror, projects.mirror.age_seconds, projects.mirror.cloud, projects.mirror.error, projects.mirror.execute,
      projects.mirror.synced_at, projects.pool, projects.project, projects.quota, projects.used]
    takes: [project]
  start_run:
    requires: [goal]
    returns: [id, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at]
    takes: [allow_cross_cell_move, by, dry_run, goal, hosts, max_hosts, max_moves, max_parallel, reason]
  status:
    returns: [decisions, decisions.cause, decisions.count, decisions.kind, decisions.outcome, driver, late_hosts,
      latency, latency.buckets, latency.count, latency.sum, mirror, mirror.age_seconds, mirror.cloud, mirror.error,
      mirror.execute, mirror.synced_at, outbox, outbox.casts, outbox.lag_seconds, policy, runs, runs.count, runs.goal,
      runs.idle_seconds, runs.state, serving, set_aside, topics, topics.busy, topics.disabled, topics.down, topics.hosts,
      topics.resources, topics.resources.capacity, topics.resources.free, topics.resources.used, topics.up, totals]
  unfence_host:
    requires: [host]
    takes: [host, reason]
  update_host:
    requires: [changes, host]
    returns: [changes, changes.field, changes.new, changes.old, definition, mirror, mirror.age_seconds, mirror.cloud,
      mirror.error, mirror.execute, mirror.synced_at]
    takes: [changes, dry_run, host, reason, topic]
  update_placement:
    requires: [id, kind]
    returns: [changes, changes.field, changes.new, changes.old, generation, host, id, kind, mirror, mirror.age_seconds,
      mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, numa_nodes, pci, pci.count, pci.devices, pci.kind,
      pci.numa_node, pci.share]
    takes: [dry_run, id, kind, project, reason, request_spec, request_spec.availability_zone, request_spec.forbid,
      request_spec.groups, request_spec.groups.max_per_domain, request_spec.groups.name, request_spec.groups.partition,
      request_spec.groups.policy, request_spec.groups.scope, request_spec.hints, request_spec.movable, request_spec.near,
      request_spec.near.host, request_spec.near.instance, request_spec.near.volume, request_spec.near.within, request_spec.numa_nodes,
      request_spec.pci, request_spec.pci.count, request_spec.pci.kind, request_spec.pci.numa_policy, request_spec.pci.share,
      request_spec.pool, request_spec.prefer, request_spec.require, request_spec.resources]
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
  scheduler_failed_run_moves_total:
    type: [counter]
  scheduler_failed_runs_total:
    type: [counter]
  scheduler_hosts:
    labels: [state, topic]
    type: [gauge]
  scheduler_hosts_disabled:
    labels: [topic]
    type: [gauge]
  scheduler_late_hosts:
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
  scheduler_run_idle_seconds:
    labels: [goal, state]
    type: [gauge]
  scheduler_runs:
    labels: [goal, state]
    type: [gauge]
  scheduler_set_aside_total:
    type: [counter]
options:
  '[DEFAULT] batch_size': {}
  '[DEFAULT] concurrency':
    choices: [eventlet, threading]
  '[DEFAULT] event_retention': {}
  '[DEFAULT] failure_half_life': {}
  '[DEFAULT] history_retention': {}
  '[DEFAULT] host': {}
  '[DEFAULT] max_attempts': {}
  '[DEFAULT] max_cores': {}
  '[DEFAULT] max_gigabytes': {}
  '[DEFAULT] max_networks': {}
  '[DEFAULT] scheduler_driver': {}
  '[DEFAULT] search_threads': {}
  '[DEFAULT] secret_retention': {}
  '[DEFAULT] service_down_time': {}
  '[DEFAULT] state_path': {}
  '[DEFAULT] workers': {}
  '[api] bind_host': {}
  '[api] bind_port': {}
  '[api] keystone': {}
  '[api] token': {}
  '[api] url': {}
  '[constraint] policy':
    choices: [consolidate, pack, spread]
  '[constraint] weights': {}
  '[constraint_scheduler] bind_host': {}
  '[constraint_scheduler] bind_port': {}
  '[constraint_scheduler] policy':
    choices: [consolidate, nova, pack]
  '[constraint_scheduler] records_file': {}
  '[constraint_scheduler] refresh_interval': {}
  '[constraint_scheduler] retention_days': {}
  '[openstack] cells': {}
  '[openstack] cloud': {}
  '[openstack] cpu_levels': {}
  '[openstack] enable_isolated_aggregate_filtering': {}
  '[openstack] enabled_filters': {}
  '[openstack] execute': {}
  '[openstack] full_interval': {}
  '[openstack] interval': {}
  '[openstack] limit_tenants_to_placement_aggregate': {}
  '[openstack] max_instances_per_host': {}
  '[openstack] numa_nodes': {}
  '[openstack] page_size': {}
  '[openstack] parallel_reads': {}
  '[openstack] placement_aggregate_required_for_tenants': {}
  '[openstack] racks': {}
  '[openstack] scheduler_instance_sync_interval': {}
  '[openstack] timeout': {}
  '[planning] effort': {}
  '[planning] load_max_age': {}
  '[recovery] delay': {}
  '[recovery] fence_command': {}
  '[recovery] fence_timeout': {}
  '[recovery] max_hosts': {}
  '[runs] max_attempts': {}
  '[runs] max_parallel': {}
  '[runs] move_timeout': {}
policy rules:
  context_is_admin: {}
  context_is_fleet_reader: {}
  scheduler:act_as_host: {}
  scheduler:audit: {}
  scheduler:begin_move: {}
  scheduler:begin_moves: {}
  scheduler:cancel_run: {}
  scheduler:capacity: {}
  scheduler:change_hosts: {}
  scheduler:change_sharing: {}
  scheduler:check_survival: {}
  scheduler:confirm_move: {}
  scheduler:create_token: {}
  scheduler:create_volume: {}
  scheduler:explain: {}
  scheduler:explain_request: {}
  scheduler:fence_host: {}
  scheduler:finish_host: {}
  scheduler:force_host: {}
  scheduler:heartbeat: {}
  scheduler:import_hosts: {}
  scheduler:import_inventory: {}
  scheduler:import_placements: {}
  scheduler:list_decisions: {}
  scheduler:list_events: {}
  scheduler:list_flavors: {}
  scheduler:list_hosts: {}
  scheduler:list_moves: {}
  scheduler:list_placements: {}
  scheduler:list_pools: {}
  scheduler:list_runs: {}
  scheduler:list_set_aside: {}
  scheduler:list_tokens: {}
  scheduler:manage_runs: {}
  scheduler:manage_tokens: {}
  scheduler:pause_run: {}
  scheduler:place: {}
  scheduler:plan_consolidation: {}
  scheduler:plan_evacuation: {}
  scheduler:plan_maintenance: {}
  scheduler:plan_rebalance: {}
  scheduler:read: {}
  scheduler:register_host: {}
  scheduler:release: {}
  scheduler:release_cluster: {}
  scheduler:remove_host: {}
  scheduler:report_failure: {}
  scheduler:report_load: {}
  scheduler:resume_run: {}
  scheduler:revert_move: {}
  scheduler:revoke_token: {}
  scheduler:run_instance: {}
  scheduler:schedule_cluster: {}
  scheduler:schedule_run_instance: {}
  scheduler:search: {}
  scheduler:see_fleet: {}
  scheduler:see_metrics: {}
  scheduler:see_project: {}
  scheduler:set_host_enabled: {}
  scheduler:set_network_host: {}
  scheduler:set_pool: {}
  scheduler:set_project: {}
  scheduler:show_caller: {}
  scheduler:show_cluster: {}
  scheduler:show_host_resources: {}
  scheduler:show_load: {}
  scheduler:show_mirror: {}
  scheduler:show_run: {}
  scheduler:show_trends: {}
  scheduler:show_usage: {}
  scheduler:start_run: {}
  scheduler:status: {}
  scheduler:steer_by_host: {}
  scheduler:unfence_host: {}
  scheduler:update_host: {}
  scheduler:update_placement: {}
  scheduler:use_any_pool: {}
  scheduler:use_placement: {}
  scheduler:write: {}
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
  scheduler.client.SchedulerClient.plan_consolidation:
    keywords: [any]
  scheduler.client.SchedulerClient.plan_evacuation:
    keywords: [any, hosts]
    positions: [1=hosts]
    requires: [hosts]
  scheduler.client.SchedulerClient.plan_maintenance:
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
  scheduler.client.SchedulerClient.report_load:
    keywords: [loads]
    positions: [1=loads]
    requires: [loads]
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
  scheduler.drivers.SchedulerDataStore.get_candidate_hosts:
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
    keywords: [host, reason, request]
    positions: [1=request, 2=host, 3=reason]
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
  scheduler.exception.OverQuota:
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
  scheduler.rules.Hosts.__len__: {}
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
  scheduler.rules.Hosts.name:
    keywords: [position]
    positions: [1=position]
    requires: [position]
  scheduler.rules.Hosts.used:
    keywords: [key]
    positions: [1=key]
    requires: [key]
  scheduler.rules.Mask: {}
  scheduler.rules.Preference: {}
  scheduler.rules.Preference.cacheable: {}
  scheduler.rules.Preference.name: {}
  scheduler.rules.Preference.reads: {}
  scheduler.rules.Preference.score:
    keywords: [hosts]
    positions: [1=hosts]
    requires: [hosts]
  scheduler.rules.Preference.weight: {}
  scheduler.rules.Reads: {}
  scheduler.rules.Reads.HOST: {}
  scheduler.rules.Reads.PLACEMENTS: {}
  scheduler.rules.Reads.USAGE: {}
  scheduler.rules.Request: {}
  scheduler.rules.Rule: {}
  scheduler.rules.Rule.admission_only: {}
  scheduler.rules.Rule.admits:
    keywords: [hosts]
    positions: [1=hosts]
    requires: [hosts]
  scheduler.rules.Rule.cacheable: {}
  scheduler.rules.Rule.cause: {}
  scheduler.rules.Rule.reads: {}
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
  GET /v1/caller:
    returns: [actor, methods, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      project]
  GET /v1/casts:
    requires: [host]
    returns: [parcels, parcels.casts, parcels.casts.args, parcels.casts.args.placement, parcels.casts.args.placement.generation,
      parcels.casts.args.placement.host, parcels.casts.args.placement.id, parcels.casts.args.placement.kind, parcels.casts.args.placement.mirror,
      parcels.casts.args.placement.mirror.age_seconds, parcels.casts.args.placement.mirror.cloud, parcels.casts.args.placement.mirror.error,
      parcels.casts.args.placement.mirror.execute, parcels.casts.args.placement.mirror.synced_at, parcels.casts.args.placement.numa_nodes,
      parcels.casts.args.placement.pci, parcels.casts.args.placement.pci.count, parcels.casts.args.placement.pci.devices,
      parcels.casts.args.placement.pci.kind, parcels.casts.args.placement.pci.numa_node, parcels.casts.args.placement.pci.share,
      parcels.casts.context, parcels.casts.created_at, parcels.casts.host, parcels.casts.method, parcels.casts.topic,
      parcels.id]
    takes: [host, topic]
  GET /v1/decisions:
    returns: [decisions, decisions.decided_at, decisions.fixes, decisions.fixes.messages, decisions.fixes.messages.args,
      decisions.fixes.messages.method, decisions.fixes.request_spec, decisions.fixes.request_spec.availability_zone,
      decisions.fixes.request_spec.forbid, decisions.fixes.request_spec.groups, decisions.fixes.request_spec.groups.max_per_domain,
      decisions.fixes.request_spec.groups.name, decisions.fixes.request_spec.groups.partition, decisions.fixes.request_spec.groups.policy,
      decisions.fixes.request_spec.groups.scope, decisions.fixes.request_spec.hints, decisions.fixes.request_spec.movable,
      decisions.fixes.request_spec.near, decisions.fixes.request_spec.near.host, decisions.fixes.request_spec.near.instance,
      decisions.fixes.request_spec.near.volume, decisions.fixes.request_spec.near.within, decisions.fixes.request_spec.numa_nodes,
      decisions.fixes.request_spec.pci, decisions.fixes.request_spec.pci.count, decisions.fixes.request_spec.pci.kind,
      decisions.fixes.request_spec.pci.numa_policy, decisions.fixes.request_spec.pci.share, decisions.fixes.request_spec.pool,
      decisions.fixes.request_spec.prefer, decisions.fixes.request_spec.require, decisions.fixes.request_spec.resources,
      decisions.fixes.start_hosts, decisions.fixes.summary, decisions.host, decisions.host_is_fenced, decisions.hosts,
      decisions.id, decisions.kind, decisions.mirror, decisions.mirror.age_seconds, decisions.mirror.cloud, decisions.mirror.error,
      decisions.mirror.execute, decisions.mirror.synced_at, decisions.moving_to, decisions.moving_to.generation,
      decisions.moving_to.host, decisions.moving_to.id, decisions.moving_to.kind, decisions.moving_to.mirror, decisions.moving_to.mirror.age_seconds,
      decisions.moving_to.mirror.cloud, decisions.moving_to.mirror.error, decisions.moving_to.mirror.execute, decisions.moving_to.mirror.synced_at,
      decisions.moving_to.numa_nodes, decisions.moving_to.pci, decisions.moving_to.pci.count, decisions.moving_to.pci.devices,
      decisions.moving_to.pci.kind, decisions.moving_to.pci.numa_node, decisions.moving_to.pci.share, decisions.nearest_miss,
      decisions.nearest_miss.host, decisions.nearest_miss.reasons, decisions.outcome, decisions.placement, decisions.placement.generation,
      decisions.placement.host, decisions.placement.id, decisions.placement.kind, decisions.placement.mirror, decisions.placement.mirror.age_seconds,
      decisions.placement.mirror.cloud, decisions.placement.mirror.error, decisions.placement.mirror.execute, decisions.placement.mirror.synced_at,
      decisions.placement.numa_nodes, decisions.placement.pci, decisions.placement.pci.count, decisions.placement.pci.devices,
      decisions.placement.pci.kind, decisions.placement.pci.numa_node, decisions.placement.pci.share, decisions.pool,
      decisions.project, decisions.refused_by, decisions.request_spec, decisions.request_spec.availability_zone,
      decisions.request_spec.forbid, decisions.request_spec.groups, decisions.request_spec.groups.max_per_domain,
      decisions.request_spec.groups.name, decisions.request_spec.groups.partition, decisions.request_spec.groups.policy,
      decisions.request_spec.groups.scope, decisions.request_spec.hints, decisions.request_spec.movable, decisions.request_spec.near,
      decisions.request_spec.near.host, decisions.request_spec.near.instance, decisions.request_spec.near.volume,
      decisions.request_spec.near.within, decisions.request_spec.numa_nodes, decisions.request_spec.pci, decisions.request_spec.pci.count,
      decisions.request_spec.pci.kind, decisions.request_spec.pci.numa_policy, decisions.request_spec.pci.share,
      decisions.request_spec.pool, decisions.request_spec.prefer, decisions.request_spec.require, decisions.request_spec.resources,
      decisions.runners_up, decisions.runners_up.host, decisions.runners_up.parted_by, decisions.summary, decisions.tried,
      decisions.unknown, decisions.why_not, decisions.why_not.causes, decisions.why_not.eligible, decisions.why_not.host,
      decisions.why_not.reasons, decisions.why_not.summary, mirror, mirror.age_seconds, mirror.cloud, mirror.error,
      mirror.execute, mirror.synced_at]
    takes: [id, limit, outcome]
  GET /v1/events:
    returns: [events, events.action, events.actor, events.at, events.changes, events.changes.new, events.changes.old,
      events.host, events.id, events.kind, events.method, events.other_host, events.project, events.reason, events.request_id,
      events.topic, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, next]
    takes: [host, id, kind, limit, marker, newest_first, project]
  GET /v1/flavors:
    returns: [flavors, flavors.id, flavors.name, flavors.request_spec, flavors.request_spec.availability_zone, flavors.request_spec.forbid,
      flavors.request_spec.groups, flavors.request_spec.groups.max_per_domain, flavors.request_spec.groups.name,
      flavors.request_spec.groups.partition, flavors.request_spec.groups.policy, flavors.request_spec.groups.scope,
      flavors.request_spec.hints, flavors.request_spec.movable, flavors.request_spec.near, flavors.request_spec.near.host,
      flavors.request_spec.near.instance, flavors.request_spec.near.volume, flavors.request_spec.near.within, flavors.request_spec.numa_nodes,
      flavors.request_spec.pci, flavors.request_spec.pci.count, flavors.request_spec.pci.kind, flavors.request_spec.pci.numa_policy,
      flavors.request_spec.pci.share, flavors.request_spec.pool, flavors.request_spec.prefer, flavors.request_spec.require,
      flavors.request_spec.resources, flavors.unknown, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute,
      mirror.synced_at]
  GET /v1/hosts:
    returns: [hosts, hosts.cell, hosts.cpu_level, hosts.definition, hosts.enabled, hosts.fenced, hosts.host, hosts.labels,
      hosts.monitored, hosts.numa, hosts.numa.memory_mb, hosts.numa.memory_mb.capacity, hosts.numa.memory_mb.used,
      hosts.numa.socket, hosts.numa.vcpus, hosts.numa.vcpus.capacity, hosts.numa.vcpus.used, hosts.pci, hosts.pci.capacity,
      hosts.pci.kind, hosts.pci.numa_node, hosts.pci.shared, hosts.pci.shared.device, hosts.pci.shared.used, hosts.pci.used,
      hosts.pool, hosts.rack, hosts.resources, hosts.resources.capacity, hosts.resources.used, hosts.run, hosts.topic,
      hosts.up, hosts.zone, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      next]
    takes: [definitions, limit, marker, names, topic, zone]
  GET /v1/mirror:
    returns: [is_mirror, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      ordered, unknown]
  GET /v1/moves:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, moves, moves.age_seconds,
      moves.dest, moves.id, moves.kind, moves.reason, moves.source]
    takes: [older_than]
  GET /v1/placements:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, next, placements,
      placements.cluster, placements.generation, placements.host, placements.id, placements.kind, placements.moving_to,
      placements.numa_nodes, placements.pci, placements.pci.count, placements.pci.devices, placements.pci.kind,
      placements.pci.numa_node, placements.pci.share, placements.pool, placements.project, placements.resources]
    takes: [host, kind, limit, marker, project]
  GET /v1/pools:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, pools, pools.hosts,
      pools.policy, pools.pool, pools.projects, pools.resources, pools.resources.capacity, pools.resources.used,
      pools.spare_hosts]
  GET /v1/runs:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, next, runs,
      runs.actor, runs.changed_at, runs.goal, runs.id, runs.moves, runs.moves.confirmed, runs.moves.failed, runs.moves.under_way,
      runs.moves.waiting, runs.reason, runs.started_at, runs.state]
    takes: [active, limit, marker]
  GET /v1/search:
    requires: [text]
    returns: [complete, hosts, hosts.cell, hosts.cpu_level, hosts.enabled, hosts.fenced, hosts.host, hosts.labels,
      hosts.monitored, hosts.numa, hosts.numa.memory_mb, hosts.numa.memory_mb.capacity, hosts.numa.memory_mb.used,
      hosts.numa.socket, hosts.numa.vcpus, hosts.numa.vcpus.capacity, hosts.numa.vcpus.used, hosts.pci, hosts.pci.capacity,
      hosts.pci.kind, hosts.pci.numa_node, hosts.pci.shared, hosts.pci.shared.device, hosts.pci.shared.used, hosts.pci.used,
      hosts.pool, hosts.rack, hosts.resources, hosts.resources.capacity, hosts.resources.used, hosts.run, hosts.topic,
      hosts.up, hosts.zone, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      placements, placements.host, placements.id, placements.kind, placements.outcome, placements.project, projects,
      projects.project]
    takes: [limit, text]
  GET /v1/set_aside:
    returns: [messages, messages.args, messages.at, messages.cause, messages.error, messages.method, messages.request_id,
      mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at]
    takes: [limit]
  GET /v1/status:
    returns: [decisions, decisions.cause, decisions.count, decisions.kind, decisions.outcome, driver, late_hosts,
      latency, latency.buckets, latency.count, latency.sum, mirror, mirror.age_seconds, mirror.cloud, mirror.error,
      mirror.execute, mirror.synced_at, outbox, outbox.casts, outbox.lag_seconds, policy, runs, runs.count, runs.goal,
      runs.idle_seconds, runs.state, serving, set_aside, topics, topics.busy, topics.disabled, topics.down, topics.hosts,
      topics.resources, topics.resources.capacity, topics.resources.free, topics.resources.used, topics.up, totals]
  GET /v1/trends:
    returns: [min_days, mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at,
      pools, pools.days, pools.enough_history, pools.pool, pools.resources, pools.resources.capacity, pools.resources.daily_use,
      pools.resources.growth_per_day, pools.resources.resource, pools.resources.runs_out_at, pools.resources.used]
    takes: [days]
  GET /v1/usage:
    returns: [mirror, mirror.age_seconds, mirror.cloud, mirror.error, mirror.execute, mirror.synced_at, projects,
      projects.mirror, projects.mirror.age_seconds, projects.mirror.cloud, projects.mirror.error, projects.mirror.execute,
      projects.mirror.synced_at, projects.pool, projects.project, projects.quota, projects.used]
    takes: [project]
  POST /v1/casts/acknowledge:
    requires: [host, parcels]
    takes: [host, parcels, topic]
