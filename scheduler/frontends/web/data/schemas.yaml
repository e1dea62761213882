# The components of the OpenAPI document. A $ref gives the bare name of one of them.

Name: {type: string, minLength: 1, maxLength: 255, description: Any text without control characters.}
Id: {type: [string, integer], minLength: 1, maxLength: 255, description: 'An integer stands for its digits: 7 is "7".'}
Amount: {type: integer, minimum: 0, maximum: 1000000000000000}
Positive: {type: integer, minimum: 1, maximum: 1000000000000000}
Count: {type: integer, minimum: 0}
Time: {type: number, description: "Seconds since 1970, in UTC."}
Kind: {type: string, enum: [instance, volume, network]}
Topic: {type: string, enum: [compute, volume, network]}
Scope: {type: string, enum: [host, rack, cell, zone]}
Outcome: {type: string, enum: [placed, refused, released]}
Limit: {type: integer, minimum: 1, maximum: 100000, description: The most rows in the answer.}
Marker: {$ref: Amount, description: "The `next` of the page before."}
Next: {type: [integer, "null"], description: "The `marker` of the page after, or null on the last."}
Names: {type: array, items: {$ref: Name}}
Counts: {type: object, additionalProperties: {$ref: Count}}
Resources: {type: object, maxProperties: 256, additionalProperties: {$ref: Amount}, examples: [{vcpus: 4, memory_mb: 8192}]}
LabelValue: {type: [string, integer, boolean], maxLength: 255}
Labels: {type: object, maxProperties: 1024, additionalProperties: {$ref: LabelValue}}
Matches:
  type: object
  description: Labels, or host, rack, cell and zone. A list means any of its values.
  maxProperties: 1024
  additionalProperties: {oneOf: [{$ref: LabelValue}, {type: array, maxItems: 10000, items: {$ref: LabelValue}}]}
Options:
  type: object
  additionalProperties: false
  properties: {dry_run: {type: boolean, description: "Answer, but change nothing."}}

Inventory:
  type: object
  description: Capacity is floor((total - reserved) * ratio).
  required: [total]
  additionalProperties: false
  properties:
    total: {$ref: Amount}
    reserved: {$ref: Amount}
    ratio: {type: number, exclusiveMinimum: 0, maximum: 1000}
Devices:
  type: object
  required: [kind]
  additionalProperties: false
  properties: {kind: {$ref: Name}, count: {$ref: Amount}, numa_node: {type: [integer, "null"], minimum: 0, maximum: 63}}
Host:
  type: object
  required: [host]
  additionalProperties: false
  properties:
    host: {$ref: Name}
    topic: {$ref: Topic}
    zone: {$ref: Id}
    cell: {$ref: Id}
    rack: {$ref: Id}
    enabled: {type: boolean}
    monitored: {type: boolean, description: "If false, it sends no heartbeats and is always up."}
    resources: {type: object, maxProperties: 256, additionalProperties: {oneOf: [{$ref: Amount}, {$ref: Inventory}]}}
    labels: {$ref: Labels}
    numa:
      type: array
      maxItems: 64
      items:
        type: object
        additionalProperties: false
        properties: {socket: {$ref: Amount}, vcpus: {$ref: Amount}, memory_mb: {$ref: Amount}}
    pci: {type: array, maxItems: 1024, items: {$ref: Devices}}
Hosts: {type: array, maxItems: 250000, items: {$ref: Host}}

Group:
  type: object
  required: [name, policy]
  additionalProperties: false
  properties:
    name: {$ref: Id}
    policy: {type: string, enum: [affinity, anti-affinity, partition, soft-affinity, soft-anti-affinity]}
    scope: {$ref: Scope}
    max_per_domain: {$ref: Positive}
    partition: {$ref: Id}
RequestSpec:
  type: object
  description: An instance or a volume must ask for some resource.
  additionalProperties: false
  properties:
    resources: {$ref: Resources}
    availability_zone: {type: [string, integer], description: "A zone, or for an admin, zone:host."}
    require: {$ref: Matches}
    forbid: {$ref: Matches}
    prefer: {$ref: Matches}
    groups: {type: array, maxItems: 32, items: {$ref: Group}}
    near:
      type: object
      description: Exactly one of volume, instance and host.
      additionalProperties: false
      properties: {volume: {$ref: Id}, instance: {$ref: Id}, host: {$ref: Id}, within: {$ref: Scope}}
    numa_nodes: {type: integer, minimum: 1, maximum: 64}
    pci:
      type: array
      maxItems: 16
      items:
        type: object
        required: [kind]
        additionalProperties: false
        properties:
          kind: {$ref: Name}
          count: {$ref: Positive}
          numa_policy: {type: string, enum: [preferred, socket, required]}
    hints: {$ref: Labels, description: For plug-ins.}
Member:
  type: object
  required: [id]
  additionalProperties: false
  properties: {kind: {$ref: Kind}, id: {$ref: Id}, request_spec: {$ref: RequestSpec}}

Placement:
  type: object
  required: [kind, id, host, generation, numa_nodes, pci]
  properties:
    kind: {$ref: Kind}
    id: {type: string}
    host: {type: string}
    generation: {$ref: Count, description: Rises with each retry or move.}
    numa_nodes: {type: array, items: {$ref: Count}}
    pci: {type: array, items: {$ref: Devices}}
Placements:
  type: object
  required: [placements]
  properties: {placements: {type: array, items: {$ref: Placement}}}
Move:
  type: object
  required: [kind, id, dest]
  properties: {kind: {$ref: Kind}, id: {$ref: Id}, source: {$ref: Name}, dest: {$ref: Name}, reason: {type: string}}
Moves: {type: array, items: {$ref: Move}}
Usage:
  type: object
  required: [capacity, used]
  properties: {capacity: {$ref: Count}, used: {$ref: Count}}
HostState:
  type: object
  required: [host, topic, zone, cell, rack, enabled, monitored, up, labels, resources, numa, pci]
  properties:
    host: {type: string}
    topic: {$ref: Topic}
    zone: {type: string}
    cell: {type: [string, "null"]}
    rack: {type: [string, "null"]}
    enabled: {type: boolean}
    monitored: {type: boolean}
    up: {type: boolean}
    labels: {type: object, additionalProperties: {type: string}}
    resources: {type: object, additionalProperties: {$ref: Usage}}
    numa: {type: array, items: {properties: {socket: {$ref: Count}, vcpus: {$ref: Usage}, memory_mb: {$ref: Usage}}}}
    pci: {type: array, items: {$ref: Usage, properties: {kind: {type: string}, numa_node: {type: [integer, "null"]}}}}

Fix:
  type: object
  description: Send its messages, then ask with its request_spec.
  required: [summary, messages, request_spec]
  properties:
    summary: {type: string}
    messages: {type: array, items: {required: [method, args], properties: {method: {type: string}, args: {type: object}}}}
    request_spec: {$ref: RequestSpec}
Explanation:
  type: object
  description: Counts are from the moment of the decision. Fixes and why_not use today's fleet.
  required: [kind, id, outcome, summary, decided_at, hosts, refused_by, fixes]
  properties:
    kind: {$ref: Kind}
    id: {type: string}
    project: {type: string}
    outcome: {$ref: Outcome}
    summary: {type: string}
    decided_at: {$ref: Time}
    request_spec: {oneOf: [{$ref: RequestSpec}, {type: "null"}]}
    hosts: {$ref: Count}
    refused_by: {$ref: Counts, description: "Each refused host once, under its first cause, in the order of the rules."}
    fixes: {type: array, items: {$ref: Fix}}
    host: {type: string}
    placement: {$ref: Placement}
    moving_to: {$ref: Placement}
    tried: {$ref: Names}
    runners_up: {type: array, items: {properties: {host: {type: string}, parted_by: {type: [string, "null"]}}}}
    nearest_miss: {type: [object, "null"], properties: {host: {type: string}, reasons: {type: array, items: {type: string}}}}
    why_not:
      type: object
      required: [eligible, causes]
      properties:
        eligible: {type: boolean}
        causes: {type: array, items: {type: string}}
        host: {type: string}
        reasons: {type: array, items: {type: string}}
        summary: {type: string}

Status:
  type: object
  required: [driver, policy, serving, topics, decisions, latency, totals, outbox, set_aside]
  properties:
    driver: {type: string}
    policy: {type: string}
    serving: {type: boolean}
    topics:
      type: object
      additionalProperties:
        required: [hosts, up, down, disabled, resources]
        properties:
          hosts: {$ref: Count}
          up: {$ref: Count}
          down: {$ref: Count}
          disabled: {$ref: Count}
          resources: {type: object, additionalProperties: {$ref: Usage, properties: {free: {$ref: Count}}}}
    decisions:
      type: array
      items: {properties: {outcome: {$ref: Outcome}, kind: {$ref: Kind}, cause: {type: string}, count: {$ref: Count}}}
    latency:
      type: object
      properties:
        buckets: {type: array, items: {type: array, prefixItems: [{type: number}, {$ref: Count}]}}
        count: {$ref: Count}
        sum: {type: number}
    totals: {$ref: Counts}
    outbox: {type: object, properties: {casts: {$ref: Count}, lag_seconds: {type: number}}}
    set_aside: {$ref: Count}
Parcel:
  type: object
  required: [id, casts]
  properties:
    id: {type: string}
    casts:
      type: array
      items:
        required: [topic, host, method, args, context, created_at]
        properties:
          topic: {$ref: Topic}
          host: {type: string}
          method: {type: string, enum: [run_instance, create_volume, set_network_host, move]}
          args: {type: object, required: [placement], properties: {placement: {$ref: Placement}}}
          context: {type: object}
          created_at: {$ref: Time}
Readiness:
  type: object
  required: [ready, bus, database]
  properties: {ready: {type: boolean}, bus: {type: boolean}, database: {type: boolean}}
