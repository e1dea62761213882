# A Hadoop cluster for the fleet in hosts.csv. To grow it, raise a count and place the file again.
cluster: hadoop
node_groups:
  - name: master
    count: 3
    resources: {vcpus: 4, memory_mb: 16384}
    require: {ssd: true}
    apart: rack             # The quorum outlives any one rack.

  - name: worker
    count: 8
    resources: {vcpus: 8, memory_mb: 32768}
    apart: host             # No two replicas of a block on one machine.
    volumes:
      - resources: {gigabytes: 1000}
        within: rack        # In its worker's rack.

  - name: net
    kind: network
