# Each method of the manager, for the OpenAPI document. Without `returns` it answers null. With `forwards`, arguments
# that the scheduler does not know go on to the host.

schedule_run_instance: &run_instance
  summary: Place an instance, and cast run_instance to its host.
  forwards: true
  required: [instance_id, request_spec]
  args:
    instance_id: {$ref: Id}
    <<: &placing
      request_spec: {$ref: RequestSpec}
      availability_zone: {type: string}
      topic: {$ref: Topic}
      options: {$ref: Options}
  returns: {$ref: Placement}
run_instance: {<<: *run_instance, summary: The same as schedule_run_instance.}
create_volume:
  summary: Place a volume, and cast create_volume to its host.
  forwards: true
  required: [volume_id, request_spec]
  args: {volume_id: {$ref: Id}, <<: *placing}
  returns: {$ref: Placement}
set_network_host:
  summary: Place a network, and cast set_network_host to its host.
  forwards: true
  required: [network_id]
  args: {network_id: {$ref: Id}, <<: *placing}
  returns: {$ref: Placement}
release:
  summary: Free what an id holds. Releasing twice is harmless.
  required: [kind, id]
  args: &key {kind: {$ref: Kind}, id: {$ref: Id}}
report_failure:
  summary: A host could not build it; try another.
  required: [kind, id, host]
  args: {<<: *key, host: {$ref: Name}, reason: {type: string}}
  returns: {oneOf: [{$ref: Placement}, {type: "null"}]}
explain:
  summary: Why an id went where it did, or nowhere.
  required: [kind, id]
  args: {<<: *key, host: {$ref: Name, description: Also say why not on this host.}}
  returns: {$ref: Explanation}
explain_request:
  summary: Would this fit? Changes nothing, and answers a refusal with its explanation too.
  args: {kind: {$ref: Kind}, request_spec: {$ref: RequestSpec}}
  returns: {$ref: Explanation}

register_host:
  summary: Add or update a host.
  required: [host]
  args: {host: {$ref: Host}}
import_hosts:
  summary: Register all of the hosts, or none.
  required: [hosts]
  args:
    hosts: {$ref: Hosts}
    static: {type: boolean, description: They send no heartbeats and are always up.}
    dry_run: {type: boolean}
  returns: {required: [added, updated], properties: {added: {$ref: Count}, updated: {$ref: Count}}}
heartbeat:
  summary: Say that a host is up.
  required: [host]
  args: &service {host: {$ref: Name}, topic: {$ref: Topic}}
set_host_enabled:
  summary: Let a host take placements, or stop it.
  required: [host, enabled]
  args: {<<: *service, enabled: {type: boolean}}
show_host_resources:
  summary: One host, with its capacity and usage.
  required: [host]
  args: *service
  returns: {$ref: HostState, properties: {seen_at: {type: [number, "null"]}, recent_failures: {type: number}}}
remove_host:
  summary: Forget an empty host; without a topic, on all of them.
  required: [host]
  args: {<<: *service, dry_run: {type: boolean}}
  returns: {required: [removed], properties: {removed: {type: array, items: {properties: *service}}}}

schedule_cluster:
  summary: Place all members, or none. More members under the same id grow the cluster.
  required: [cluster_id, members]
  args:
    cluster_id: {$ref: Id}
    members: &members {type: array, maxItems: 10000, items: {$ref: Member}}
    options: {$ref: Options}
  returns: {$ref: Placements}
show_cluster:
  summary: The placements of a cluster's members.
  required: [cluster_id]
  args: {cluster_id: {$ref: Id}}
  returns: {$ref: Placements}
release_cluster:
  summary: Release a cluster, or the members named.
  required: [cluster_id]
  args: {cluster_id: {$ref: Id}, members: *members}
  returns: {required: [released], properties: {released: {type: array, items: {properties: *key}}}}
import_placements:
  summary: Take in placements that already run, all or none. Nothing is cast.
  required: [placements]
  args:
    placements:
      type: array
      maxItems: 250000
      items:
        type: object
        required: [id, host]
        additionalProperties: false
        properties:
          <<: *key
          host: {$ref: Name}
          project: {type: [string, integer]}
          request_spec: {$ref: RequestSpec}
          numa_nodes: {type: array, uniqueItems: true, items: {type: integer, minimum: 0, maximum: 63}}
          pci: {type: array, items: {$ref: Devices}}
          generation: {$ref: Positive}
          cluster: {$ref: Id}
    options: {$ref: Options}
  returns: {required: [imported, unchanged], properties: {imported: {$ref: Count}, unchanged: {$ref: Count}}}

begin_move:
  summary: Hold room for a migration or resize, and cast move to the destination.
  required: [kind, id]
  args:
    <<: *key
    dest: {$ref: Name}
    resources: {$ref: Resources}
    allow_cross_cell_move: {type: boolean}
    options: {$ref: Options}
  returns: {$ref: Placement}
begin_moves:
  summary: Begin a plan's moves, up to the first that must wait for an earlier one.
  required: [moves]
  args: {moves: {$ref: Moves}, allow_cross_cell_move: {type: boolean}}
  returns:
    required: [begun, waiting, reason]
    properties: {begun: {type: array, items: {$ref: Placement}}, waiting: {$ref: Moves}, reason: {type: [string, "null"]}}
confirm_move: &end_move
  summary: End a move at its destination.
  required: [kind, id]
  args:
    <<: *key
    generation: {$ref: Count, description: End only the move of this generation.}
  returns: {$ref: Placement}
revert_move: {<<: *end_move, summary: End a move at its source.}

plan_evacuation:
  summary: The moves that would empty some hosts.
  required: [hosts]
  args:
    hosts: {$ref: Names}
    topic: {type: string, enum: [compute, volume, network, all]}
    allow_cross_cell_move: {type: boolean}
  returns:
    required: [moves, stuck, optimal]
    properties:
      moves: {$ref: Moves}
      stuck: {type: array, items: {properties: {<<: *key, host: {type: string}, reason: {type: string}}}}
      optimal: {type: boolean}
plan_rebalance:
  summary: The moves that would repair and even out the fleet, or make room for `fit`.
  required: [max_moves]
  args:
    max_moves: {$ref: Amount}
    fit: {$ref: RequestSpec}
    kind: {$ref: Kind}
    topic: {$ref: Topic}
    repair_only: {type: boolean}
  returns:
    required: [moves, complete]
    properties:
      moves: {$ref: Moves}
      complete: {type: boolean}
      fits: {type: boolean}
      host: {type: [string, "null"]}
      unrepaired: {type: array, items: {type: string}}
      peak_load: {properties: {before: {type: number}, after: {type: number}}}
capacity:
  summary: How many more of a request would place.
  args:
    request_spec: {$ref: RequestSpec}
    kind: {$ref: Kind}
    <<: &what_if
      without: {$ref: Names, description: Suppose these hosts gone.}
      with: {$ref: Hosts, description: Suppose these hosts added.}
  returns:
    required: [count, by_zone, exact]
    properties:
      count: {$ref: Count}
      by_zone: {$ref: Counts}
      exact: {type: boolean, description: "If false, `count` is an estimate."}
      <<: &supposed {displaced: {$ref: Count}, homeless: {$ref: Count}}
check_survival:
  summary: Whether the rest of the fleet could take over from each host, rack, cell or zone.
  args: {scope: {$ref: Scope}, <<: *what_if}
  returns:
    required: [survives, domains]
    properties:
      survives: {type: boolean}
      domains:
        type: array
        items:
          properties:
            name: {type: string}
            hosts: {$ref: Count}
            instances: {$ref: Count}
            survives: {type: [boolean, "null"], description: Null if the search could not tell.}
            reason: {type: [string, "null"]}
      <<: *supposed

list_hosts:
  summary: Hosts, in the order of registration.
  args: {topic: {$ref: Topic}, zone: {$ref: Name}, <<: &paging {marker: {$ref: Marker}, limit: {$ref: Limit}}}
  returns: {required: [hosts, next], properties: {hosts: {type: array, items: {$ref: HostState}}, next: {$ref: Next}}}
list_placements:
  summary: Placements that stand.
  args: {kind: {$ref: Kind}, host: {$ref: Name}, <<: *paging}
  returns:
    required: [placements, next]
    properties:
      placements:
        type: array
        items:
          $ref: Placement
          properties:
            project: {type: string}
            resources: {$ref: Resources}
            cluster: {type: [string, "null"]}
            moving_to: {type: [string, "null"]}
      next: {$ref: Next}
list_decisions:
  summary: Each id's latest decision, newest first, without fixes.
  args: {id: {$ref: Name}, outcome: {$ref: Outcome}, limit: {$ref: Limit}}
  returns: {required: [decisions], properties: {decisions: {type: array, items: {$ref: Explanation}}}}
list_moves:
  summary: Moves that are neither confirmed nor reverted, oldest first.
  args: {older_than: {$ref: Amount, description: In seconds.}}
  returns: {required: [moves], properties: {moves: {type: array, items: {$ref: Move, properties: {age_seconds: {$ref: Count}}}}}}
list_set_aside:
  summary: Casts that could not be handled or delivered, newest first.
  args: {limit: {$ref: Limit}}
  returns:
    required: [messages]
    properties:
      messages:
        type: array
        items:
          properties:
            at: {$ref: Time}
            method: {type: string}
            args: {type: object}
            request_id: {type: string}
            error: {type: string}
            cause: {type: string}
status:
  summary: The state of the whole service.
  returns: {$ref: Status}
audit:
  summary: Recount usage from the placements, and check every rule.
  returns:
    required: [ok, hosts, placements, breaches]
    properties: {ok: {type: boolean}, hosts: {$ref: Count}, placements: {$ref: Count}, breaches: {type: array, items: {type: object}}}
