BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE fleet (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "fleet" VALUES(1,13,'{"counters":{"placed:instance":5,"latency:4":3,"latency_sum":0.04627503700066882,"latency:3":1,"build_failures":1,"refused:instance:vcpus":1,"latency:1":1,"placed:volume":1,"set_aside":1},"listened_at":1700000000.0,"grace_until":1700000060.0}');
CREATE TABLE group_members (
	id VARCHAR(255) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	service_id INTEGER NOT NULL, 
	project VARCHAR(255) NOT NULL, 
	terms TEXT NOT NULL, 
	PRIMARY KEY (id, kind, name, service_id)
);
INSERT INTO "group_members" VALUES('moving','instance','web',1,'alice','{"name":"web","policy":"anti-affinity","scope":"rack"}');
INSERT INTO "group_members" VALUES('moving','instance','web',2,'alice','{"name":"web","policy":"anti-affinity","scope":"rack"}');
INSERT INTO "group_members" VALUES('retried','instance','web',4,'alice','{"name":"web","policy":"anti-affinity","scope":"rack"}');
CREATE TABLE outbox (
	serial INTEGER NOT NULL, 
	parcel VARCHAR(32) NOT NULL, 
	topic VARCHAR(16), 
	host VARCHAR(255), 
	created_at DOUBLE NOT NULL, 
	due_at DOUBLE NOT NULL, 
	size INTEGER NOT NULL, 
	casts TEXT NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "outbox" VALUES(1,'8b5ff9456cb349e8ba6a11fcd807f542',NULL,NULL,1700000000.0,1700000000.0,1,'[{"topic":"compute","host":"gpu","method":"run_instance","args":{"image":"debian","instance_id":"gpu","request_spec":{"resources":{"vcpus":2},"pci":[{"kind":"g","numa_policy":"required"}],"hints":{"why":"test"}},"placement":{"kind":"instance","id":"gpu","host":"gpu","generation":1,"numa_nodes":[0],"pci":[{"kind":"g","count":1,"numa_node":0}]}},"context":{"project_id":"alice","roles":["member"],"request_id":"req-1"},"created_at":1700000000.0}]');
INSERT INTO "outbox" VALUES(2,'7f6070a641ad497a8d5cd0dccdf6e96d',NULL,NULL,1700000000.0,1700000000.0,1,'[{"topic":"compute","host":"a","method":"run_instance","args":{"image":"debian","instance_id":"moving","request_spec":{"resources":{"vcpus":2},"groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}],"availability_zone":"z","require":{"ssd":"true"},"prefer":{"rack":["a","b"]}},"placement":{"kind":"instance","id":"moving","host":"a","generation":1,"numa_nodes":[],"pci":[]}},"context":{"project_id":"alice","roles":["member"],"request_id":"req-1"},"created_at":1700000000.0}]');
INSERT INTO "outbox" VALUES(3,'f899e43ec6ab4a9bade70d09ac4fb9d0',NULL,NULL,1700000000.0,1700000000.0,1,'[{"topic":"compute","host":"b","method":"move","args":{"kind":"instance","id":"moving","source":"a","placement":{"kind":"instance","id":"moving","host":"b","generation":2,"numa_nodes":[],"pci":[]},"request_spec":{"resources":{"vcpus":2},"availability_zone":"z","require":{"ssd":"true"},"prefer":{"rack":["a","b"]},"groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]}},"context":{"is_admin":true,"project_id":"operators"},"created_at":1700000000.0}]');
INSERT INTO "outbox" VALUES(4,'e376654bb68c485b9f7a94a2a30036cb',NULL,NULL,1700000000.0,1700000000.0,1,'[{"topic":"compute","host":"c","method":"run_instance","args":{"image":"debian","instance_id":"retried","request_spec":{"resources":{"vcpus":2},"groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}],"forbid":{"zone":"nova"},"near":{"host":"a","within":"zone"}},"placement":{"kind":"instance","id":"retried","host":"c","generation":1,"numa_nodes":[],"pci":[]}},"context":{"project_id":"alice","roles":["member"],"request_id":"req-1"},"created_at":1700000000.0}]');
INSERT INTO "outbox" VALUES(5,'a28a8c98d04a4963aa2613ef10c6c654',NULL,NULL,1700000000.0,1700000000.0,1,'[{"topic":"compute","host":"d","method":"run_instance","args":{"image":"debian","instance_id":"retried","request_spec":{"resources":{"vcpus":2},"forbid":{"zone":"nova"},"groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}],"near":{"host":"a","within":"zone"}},"placement":{"kind":"instance","id":"retried","host":"d","generation":2,"numa_nodes":[],"pci":[]}},"context":{"is_admin":true,"project_id":"operators"},"created_at":1700000000.0}]');
INSERT INTO "outbox" VALUES(6,'1e1c5144c9c74d7889d5a2e5e446a17d',NULL,NULL,1700000000.0,1700000000.0,1,'[{"topic":"compute","host":"c","method":"run_instance","args":{"image":"debian","instance_id":"released","request_spec":{"resources":{"vcpus":2}},"placement":{"kind":"instance","id":"released","host":"c","generation":1,"numa_nodes":[],"pci":[]}},"context":{"project_id":"alice","roles":["member"],"request_id":"req-1"},"created_at":1700000000.0}]');
INSERT INTO "outbox" VALUES(7,'83745914a0a24ac0bc317bf0deda6800',NULL,NULL,1700000000.0,1700000000.0,1,'[{"topic":"volume","host":"a","method":"create_volume","args":{"volume_id":"data","request_spec":{"resources":{"gigabytes":5}},"placement":{"kind":"volume","id":"data","host":"a","generation":1,"numa_nodes":[],"pci":[]}},"context":{"is_admin":true,"project_id":"operators"},"created_at":1700000000.0}]');
CREATE TABLE placements (
	serial INTEGER NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	id VARCHAR(255) NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	decided_at DOUBLE NOT NULL, 
	service_id INTEGER, 
	dest_id INTEGER, 
	cluster VARCHAR(255), 
	body TEXT NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "placements" VALUES(1,'instance','gpu','placed',1700000000.0,0,NULL,NULL,'{"kind":"instance","id":"gpu","state":"placed","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":2},"numa_nodes":1,"pci":[{"kind":"g","numa_policy":"required"}],"hints":{"why":"test"}},"claim":{"kind":"instance","id":"gpu","host":"gpu","resources":{"vcpus":2},"project":"alice","numa_nodes":[0],"pci":[{"kind":"g","count":1,"numa_node":0}]},"generation":1,"decision":{"hosts":6,"refused_by":{"disabled":1,"numa":4}},"extras":{"image":"debian"}}');
INSERT INTO "placements" VALUES(2,'instance','moving','placed',1700000000.0,1,2,NULL,'{"kind":"instance","id":"moving","state":"placed","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":2},"zone":"z","require":{"ssd":["true"]},"prefer":{"rack":["a","b"]},"groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]},"claim":{"kind":"instance","id":"moving","host":"a","resources":{"vcpus":2},"project":"alice","groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]},"generation":1,"decision":{"hosts":6,"refused_by":{"zone":2},"runners_up":[["b",null],["c","prefer"]]},"move":{"claim":{"kind":"instance","id":"moving","host":"b","resources":{"vcpus":2},"project":"alice","groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]},"generation":2,"began_at":1700000000.0,"decision":{"hosts":6,"refused_by":{"zone":2,"tried":1},"runners_up":[["c","prefer"],["d","prefer"]]}},"extras":{"image":"debian"}}');
INSERT INTO "placements" VALUES(3,'instance','retried','placed',1700000000.0,4,NULL,NULL,'{"kind":"instance","id":"retried","state":"placed","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":2},"forbid":{"zone":["nova"]},"groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}],"near":{"kind":"host","id":"a","within":"zone"}},"claim":{"kind":"instance","id":"retried","host":"d","resources":{"vcpus":2},"project":"alice","groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]},"generation":2,"decision":{"hosts":6,"refused_by":{"disabled":1,"tried":1,"forbid":1,"group":2}},"tried":["c"],"extras":{"image":"debian"}}');
INSERT INTO "placements" VALUES(4,'instance','refused','refused',1700000000.0,NULL,NULL,NULL,'{"kind":"instance","id":"refused","state":"refused","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":99}},"decision":{"hosts":6,"refused_by":{"disabled":1,"vcpus":5},"nearest_miss":{"host":"gpu","reasons":["needs 99 vcpus, has only 8 in all (91 short)"]}}}');
INSERT INTO "placements" VALUES(5,'instance','released','released',1700000000.0,NULL,NULL,NULL,'{"kind":"instance","id":"released","state":"released","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":2}},"generation":1,"decision":{"hosts":6,"refused_by":{"disabled":1},"runners_up":[["gpu","load"],["a","load"]]}}');
INSERT INTO "placements" VALUES(6,'instance','never asked','released',1700000000.0,NULL,NULL,NULL,'{"kind":"instance","id":"never asked","state":"released","decided_at":1700000000.0,"project":"operators"}');
INSERT INTO "placements" VALUES(7,'volume','data','placed',1700000000.0,7,NULL,'cluster','{"kind":"volume","id":"data","state":"placed","decided_at":1700000000.0,"project":"operators","spec":{"resources":{"gigabytes":5}},"claim":{"kind":"volume","id":"data","host":"a","resources":{"gigabytes":5},"project":"operators"},"generation":1,"decision":{"note":"it was placed together with the rest of cluster cluster"},"cluster":"cluster"}');
CREATE TABLE service_states (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "service_states" VALUES(0,3,'{"used":[["vcpus",2],[["numa","vcpus",0],2],[["pci","g",0],1]],"seen_at":1700000000.0}');
INSERT INTO "service_states" VALUES(1,5,'{"used":[["vcpus",2]],"seen_at":1700000000.0}');
INSERT INTO "service_states" VALUES(2,5,'{"used":[["vcpus",2]],"seen_at":1700000000.0}');
INSERT INTO "service_states" VALUES(3,10,'{"seen_at":1700000000.0,"failures":[1.0,1700000000.0]}');
INSERT INTO "service_states" VALUES(4,7,'{"used":[["vcpus",2]],"seen_at":1700000000.0}');
INSERT INTO "service_states" VALUES(5,1,'{"seen_at":1700000000.0}');
INSERT INTO "service_states" VALUES(6,1,'{"seen_at":1700000000.0}');
INSERT INTO "service_states" VALUES(7,12,'{"used":[["gigabytes",5]],"seen_at":1700000000.0}');
CREATE TABLE services (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	host VARCHAR(255) NOT NULL, 
	topic VARCHAR(16) NOT NULL, 
	definition TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "services" VALUES(0,1,'gpu','compute','{"host":"gpu","resources":{"vcpus":{"total":8,"reserved":1,"ratio":2.0},"memory_mb":{"total":16384}},"numa":[{"socket":0,"vcpus":4,"memory_mb":8192}],"pci":[{"kind":"g","count":1,"numa_node":0}]}');
INSERT INTO "services" VALUES(1,1,'a','compute','{"host":"a","zone":"z","cell":"c","rack":"a","resources":{"vcpus":{"total":8},"memory_mb":{"total":16384}},"labels":{"ssd":"true"}}');
INSERT INTO "services" VALUES(2,1,'b','compute','{"host":"b","zone":"z","cell":"c","rack":"b","resources":{"vcpus":{"total":8},"memory_mb":{"total":16384}},"labels":{"ssd":"true"}}');
INSERT INTO "services" VALUES(3,1,'c','compute','{"host":"c","zone":"z","cell":"c","rack":"c","resources":{"vcpus":{"total":8},"memory_mb":{"total":16384}},"labels":{"ssd":"true"}}');
INSERT INTO "services" VALUES(4,1,'d','compute','{"host":"d","zone":"z","cell":"c","rack":"d","resources":{"vcpus":{"total":8},"memory_mb":{"total":16384}},"labels":{"ssd":"true"}}');
INSERT INTO "services" VALUES(5,2,'gone','compute',NULL);
INSERT INTO "services" VALUES(6,1,'off','compute','{"host":"off","enabled":false,"resources":{"vcpus":{"total":8},"memory_mb":{"total":16384}}}');
INSERT INTO "services" VALUES(7,1,'a','volume','{"host":"a","topic":"volume","zone":"z","cell":"c","rack":"a","monitored":false}');
CREATE TABLE set_aside (
	serial INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "set_aside" VALUES(1,1700000000.0,'{"method":"no_such_method","args":{},"request_id":"","error":"InvalidRequest","cause":"method is ''no_such_method''; no such method (known: audit, begin_move, begin_moves, capacity, check_survival, confirm_move, create_volume, explain, explain_request, heartbeat, import_hosts, import_placements, list_decisions, list_hosts, list_moves, list_placements, list_set_aside, plan_evacuation, plan_rebalance, register_host, release, release_cluster, remove_host, report_failure, revert_move, run_instance, schedule_cluster, schedule_run_instance, set_host_enabled, set_network_host, show_cluster, show_host_resources, status)"}');
CREATE INDEX services_by_revision ON services (revision);
CREATE INDEX service_states_by_revision ON service_states (revision);
CREATE INDEX placements_by_state ON placements (state, decided_at);
CREATE UNIQUE INDEX placements_by_id ON placements (id, kind);
CREATE INDEX placements_by_service_id ON placements (service_id) WHERE service_id IS NOT NULL;
CREATE INDEX placements_by_dest_id ON placements (dest_id) WHERE dest_id IS NOT NULL;
CREATE INDEX placements_by_cluster ON placements (cluster) WHERE cluster IS NOT NULL;
CREATE INDEX group_members_by_group ON group_members (name, project);
CREATE INDEX outbox_by_parcel ON outbox (parcel);
CREATE INDEX outbox_by_host ON outbox (host, topic);
CREATE INDEX outbox_by_due_at ON outbox (due_at);
CREATE INDEX set_aside_by_created_at ON set_aside (created_at);
COMMIT;
