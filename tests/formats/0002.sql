BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE change_log (
	revision INTEGER NOT NULL, 
	changes BLOB NOT NULL, 
	PRIMARY KEY (revision)
);
INSERT INTO "change_log" VALUES(1,X'7801AB562A2E492C492D56B2AA56320011C5A9A979F189254A5686E60650A06750ABA364884FD2089FA4313E49137C92A6F824CDF0499AE396ACAD05005F8D409B');
INSERT INTO "change_log" VALUES(7,X'7801AB562A2E492C492D56B2AA56320011A5C5A9294A56D1D14A65C905A5C54A3A46B13A404E5E696EA2920E4CCC20162A5C909C09144D57D2018A18C6C6EA2815A7A6E6C527962859199A1B40819E416D6D2D00750C1E82');
INSERT INTO "change_log" VALUES(8,X'78012D8C510BC2300C84FFCB3D57D97C11FA574A91AC661A745D59EA648CFE7733300F4792EFEE7668A5CA0ABFA33FE4A37C870F016B2A1F85BBC4E8A0CCF94615BEBF76FF3977AD394C3C0DBCE8538A355848B2D5E5C43034AF921FB6D05B8E47882EECC834313CBE3C1829B3A1CD4ECA554E348E92A56E0634CDE5B02D945E6816EC638CED077FFC377B');
INSERT INTO "change_log" VALUES(9,X'7801954FDB0AC2300CFD97F35C65F345E8AF94225DCD34E8BAB2749331F6EFA6E2B3604842929393CB0629A190C06E68AB9B85AEB0CE618979169893F70642942EA1C0B6E7E62BC7663738FDC950CA40434793DC39EB4E5DC3490F4891A0D0B870BA69109E5C0B0E2FEAE08DABAAF6B357F10D290C04FBA119E451C7AC9A8654F810FA9E139755C74B1C736D9B427C6057625BBFF4FB1B583D5407');
INSERT INTO "change_log" VALUES(10,X'78012D8CD10AC2300C45FFE53E5799EE41E8AF942259CDB0E8BAD274CA28FD7733300F81DC937B1AA45265816D188FB5093F609DC327E44D60AEDE1B0873BA5385BDDC86FF9C87DE0D165E262EF28C590D5A8A497529300C0AD712D56540EF7824CE1BD7906861587C7952925745BB9E946A3CD13CC714EBAE40C29A8FB742E185AEC5D17BDF7FBCB237DE');
INSERT INTO "change_log" VALUES(11,X'78017D8EDB0AC2300C86DF25D751A60E84BD4A2992CD0C835B57DA4E19A3EF6EEABCF0420C4DA1F4FB0F2BC4448923342B9CCA1599DD8512348773F5997D85D0930C73D8381AA46368CC413FBE299B33425D4CE6C857050C3C3A3F47C0A3B5F8DBB948461E5B0EF1265E6BA8489C76721A81103805512F842D140D3CB9058BA61CDDFFB0022B381AB5ED5B87E0272DBFE8935C921DF5BD38498BFAC76EF2050BD4DD21ABB0B6D6E61786425902');
INSERT INTO "change_log" VALUES(13,X'7801AB562A2E492C492D56B2AA56320611A5C5A9294A56D1D14A65C905A5C54A3A46B1B13A4AC5A9A979F189254A5686E60650A067A0A394969899535A04D19C9893999C0AD46808944056155B0B0400442D1E1F');
INSERT INTO "change_log" VALUES(14,X'7801AB562A2E492C492D56B2AA56320611C5A9A979F189254A5686E60650A067A0A394969899535A0451979893999CAA64156D08944056155B0B0400DD831781');
INSERT INTO "change_log" VALUES(16,X'7801AB562A2E492C492D56B2AA56320711A5C5A9294A56D1D14AE999E989499520291DD3D8581DA5E2D4D4BCF8C412252B43730328D033A8ADAD0500CC4A1482');
CREATE TABLE dead_letters (
	serial INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "dead_letters" VALUES(1,1700000000.0,'{"method":"no_such_method","args":{},"request_id":"","error":"InvalidRequest","cause":"method is ''no_such_method''; no such method (known: audit, begin_move, begin_moves, cancel_run, capacity, check_survival, confirm_move, create_token, create_volume, explain, explain_request, fence_host, finish_host, heartbeat, import_hosts, import_inventory, import_placements, list_decisions, list_events, list_flavors, list_hosts, list_moves, list_placements, list_pools, list_runs, list_set_aside, list_tokens, pause_run, plan_consolidation, plan_evacuation, plan_maintenance, plan_rebalance, register_host, release, release_cluster, remove_host, report_failure, report_load, resume_run, revert_move, revoke_token, run_instance, schedule_cluster, schedule_run_instance, set_host_enabled, set_network_host, set_pool, set_project, show_cluster, show_host_resources, show_load, show_mirror, show_run, show_trends, show_usage, start_run, status, unfence_host, update_host, update_placement)"}');
CREATE TABLE events (
	serial INTEGER NOT NULL, 
	at DOUBLE NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	id VARCHAR(255) NOT NULL, 
	project VARCHAR(255), 
	other_project VARCHAR(255), 
	host VARCHAR(255), 
	other_host VARCHAR(255), 
	body TEXT NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "events" VALUES(1,1700000000.0,'host','gpu',NULL,NULL,'gpu',NULL,'{"action":"added","origin":{"actor":"operators","project":"operators","method":"import_hosts"},"topic":"compute"}');
INSERT INTO "events" VALUES(2,1700000000.0,'host','a',NULL,NULL,'a',NULL,'{"action":"added","origin":{"actor":"operators","project":"operators","method":"import_hosts"},"topic":"compute"}');
INSERT INTO "events" VALUES(3,1700000000.0,'host','b',NULL,NULL,'b',NULL,'{"action":"added","origin":{"actor":"operators","project":"operators","method":"import_hosts"},"topic":"compute"}');
INSERT INTO "events" VALUES(4,1700000000.0,'host','c',NULL,NULL,'c',NULL,'{"action":"added","origin":{"actor":"operators","project":"operators","method":"import_hosts"},"topic":"compute"}');
INSERT INTO "events" VALUES(5,1700000000.0,'host','d',NULL,NULL,'d',NULL,'{"action":"added","origin":{"actor":"operators","project":"operators","method":"import_hosts"},"topic":"compute"}');
INSERT INTO "events" VALUES(6,1700000000.0,'host','gone',NULL,NULL,'gone',NULL,'{"action":"added","origin":{"actor":"operators","project":"operators","method":"import_hosts"},"topic":"compute"}');
INSERT INTO "events" VALUES(7,1700000000.0,'host','off',NULL,NULL,'off',NULL,'{"action":"added","origin":{"actor":"operators","project":"operators","method":"import_hosts"},"topic":"compute"}');
INSERT INTO "events" VALUES(8,1700000000.0,'host','a',NULL,NULL,'a',NULL,'{"action":"added","origin":{"actor":"operators","project":"operators","method":"import_hosts"},"topic":"volume"}');
INSERT INTO "events" VALUES(9,1700000000.0,'host','gone',NULL,NULL,'gone',NULL,'{"action":"removed","origin":{"actor":"operators","project":"operators","method":"remove_host"},"topic":"compute"}');
INSERT INTO "events" VALUES(10,1700000000.0,'host','off',NULL,NULL,'off',NULL,'{"action":"fenced","origin":{"actor":"operators","project":"operators","method":"fence_host"},"topic":"compute"}');
INSERT INTO "events" VALUES(11,1700000000.0,'pool','reserved',NULL,NULL,NULL,NULL,'{"action":"changed","origin":{"actor":"operators","project":"operators","method":"set_pool"},"changes":{"projects":{"old":null,"new":["bob"]},"policy":{"old":null,"new":"pack"}}}');
INSERT INTO "events" VALUES(12,1700000000.0,'project','alice','alice',NULL,NULL,NULL,'{"action":"changed","origin":{"actor":"operators","project":"operators","method":"set_project"},"changes":{"quota.vcpus":{"old":null,"new":1000}}}');
INSERT INTO "events" VALUES(13,1700000000.0,'token','monitoring',NULL,NULL,NULL,NULL,'{"action":"created","origin":{"actor":"operators","project":"operators","method":"create_token"},"changes":{"role":{"old":null,"new":"reader"}}}');
INSERT INTO "events" VALUES(15,1700000000.0,'instance','moving','alice',NULL,'a',NULL,'{"action":"placed","origin":{"actor":"alice","project":"alice","method":"run_instance","request_id":"req-1"}}');
INSERT INTO "events" VALUES(16,1700000000.0,'instance','moving','alice',NULL,'b','a','{"action":"moved","origin":{"actor":"operators","project":"operators","method":"begin_move"}}');
INSERT INTO "events" VALUES(17,1700000000.0,'instance','retried','alice',NULL,'c',NULL,'{"action":"placed","origin":{"actor":"alice","project":"alice","method":"run_instance","request_id":"req-1"}}');
INSERT INTO "events" VALUES(18,1700000000.0,'instance','retried','alice',NULL,'d','c','{"action":"retried","origin":{"actor":"operators","project":"operators","method":"report_failure","reason":"no disk","sees_fleet":true}}');
INSERT INTO "events" VALUES(19,1700000000.0,'instance','refused','alice',NULL,NULL,NULL,'{"action":"refused","origin":{"actor":"alice","project":"alice","method":"run_instance","request_id":"req-1"},"note":"6 hosts refused, by cause: disabled 1, vcpus 5"}');
INSERT INTO "events" VALUES(20,1700000000.0,'instance','released','alice',NULL,'c',NULL,'{"action":"placed","origin":{"actor":"alice","project":"alice","method":"run_instance","request_id":"req-1"}}');
INSERT INTO "events" VALUES(21,1700000000.0,'instance','released','alice',NULL,'c',NULL,'{"action":"released","origin":{"actor":"operators","project":"operators","method":"release"}}');
INSERT INTO "events" VALUES(22,1700000000.0,'instance','never asked','operators',NULL,NULL,NULL,'{"action":"released","origin":{"actor":"operators","project":"operators","method":"release"}}');
INSERT INTO "events" VALUES(24,1700000000.0,'run','1',NULL,NULL,NULL,NULL,'{"action":"started","origin":{"actor":"operators","project":"operators","method":"start_run"},"changes":{"goal":{"old":null,"new":"maintenance"}}}');
INSERT INTO "events" VALUES(25,1700000000.0,'run','1',NULL,NULL,'off',NULL,'{"action":"ready","origin":{"actor":"operators","project":"operators","method":"start_run","reason":"run 1 (maintenance)","sees_fleet":true}}');
CREATE TABLE fleet_metadata (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "fleet_metadata" VALUES(1,21,'{"writers":{"0b2ffc41675b4c44bf6a":21},"hosts_revision":19,"pools_revision":4,"last_serial":25,"sampled_hour":472222,"last_run":1,"open_runs":[1],"counters":{"tokens_created":1,"placed:instance":5,"latency:2":1,"latency_sum":0.0068695440004376,"latency:1":1,"latency:0":3,"build_failures":1,"refused:instance:vcpus":1,"placed:volume":1,"set_aside":1},"listened_at":1700000000.0,"grace_until":1700000060.0}');
CREATE TABLE group_members (
	id VARCHAR(255) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	service_id INTEGER NOT NULL, 
	project VARCHAR(255) NOT NULL, 
	terms TEXT NOT NULL, 
	import_id BIGINT, 
	PRIMARY KEY (id, kind, name, service_id)
);
INSERT INTO "group_members" VALUES('moving','instance','web',1,'alice','{"name":"web","policy":"anti-affinity","scope":"rack"}',NULL);
INSERT INTO "group_members" VALUES('moving','instance','web',2,'alice','{"name":"web","policy":"anti-affinity","scope":"rack"}',NULL);
INSERT INTO "group_members" VALUES('retried','instance','web',4,'alice','{"name":"web","policy":"anti-affinity","scope":"rack"}',NULL);
CREATE TABLE loads (
	id VARCHAR(255) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	reported_at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id, kind)
);
INSERT INTO "loads" VALUES('gpu','instance',1700000000.0,'{"vcpus":1.5}');
CREATE TABLE mirrored (
	id VARCHAR(255) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id, kind)
);
CREATE TABLE outbox (
	serial INTEGER NOT NULL, 
	batch_id VARCHAR(32) NOT NULL, 
	topic VARCHAR(16), 
	host VARCHAR(255), 
	created_at DOUBLE NOT NULL, 
	due_at DOUBLE NOT NULL, 
	size INTEGER NOT NULL, 
	casts BLOB NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "outbox" VALUES(1,'72c26fd38bdf4284a8cb50823443eccb',NULL,NULL,1700000000.0,1700000000.0,1,X'78016D90DD4EC3300C85DFC5D70375DC20F555AAA9CA5CD3061A3B24CE06AAFAEE38DDCA8F44AEE2D839E7F3E91650891EA10594108B121C6092ACF630C66245209D64B03215EE3D67758C75C8A53143BB800F6E246B0F74F68EADB1CFF4BEFEBA89247A2F94B5CF91CC6A8144594A42DA142E188B5D9ED60344F4D0760BBC79DE3E9B1C97E0FA28B3C7CF0A61423ED100EBC9383DEBA6709D6A4FCD014C24C8C59D67637A7173A6AA3A3BA4406C4B7D4BEF9415F887F3CFE6233125A75E18DAE31D8465A8D05D63F6FFC0A294EAF27B1ADA663DAD4681C24A1F1B434CF24AA8B7849CAD56034D326FD2967838530273D863DB08AD7838D6FD3091531A7A579D9E9BFB79349B2F802B990D');
INSERT INTO "outbox" VALUES(2,'b34afe171f16498ca3fae1d4fcf5d767',NULL,NULL,1700000000.0,1700000000.0,1,X'78015551CB6E83400CFC179F932AE9A512BF8222641687B861EDED3E4813C4BFD74B13A9E564EFD8E399A15D206B60070D38F5A164821D5C34657B402B3DE58B0ED6C4221D4BCA28AE8E601C13340BB0C7910C1EA86714035E331DD72DAF33CB68CF91BE0AA5DCA540766BB13E69898E3692D98562C5FBBA83316A0956B70B08FACA7CA3DEF6834EECEED6A264DEE3F9CCC2F96E40721AEA58447785F564CA66E4097B9E0CEF1E2A157C3C1570B46E8194AAB61C0B819D0C91CE14375195A36937E33D9CD60A4EE8C893581E0B5C59EAE2CBA291FE37F927B7918422665681E6B803291E3BD1A1FA6D4D64705C8B7AC1A964FADEF843D44F72F9373A34C335E9A8D3B665BFC2F7A6D3B65F616ED7ADD91FAB0F1709330D1D1AD7F1E3F0FCDE0EEBE907FA8BA0F5');
INSERT INTO "outbox" VALUES(3,'eb496cf483c74e4cba26476e8015705f',NULL,NULL,1700000000.0,1700000000.0,1,X'78018550CB6EC34008FC17CE6995E652C9BF124516596387C60BDB7DB84DACFC7BC1CDA1B7EE8961619899E30A551307E820684CAD12ECE0A2A55AE36C65A47AD1C140D4C5BF304F05BA15AE2CDE65291525F80F3FA7582643455BB676076820CD18289218E9FF9B7F8E4F2494B1B20A74871D488BD88B0E640A8E27A30DECC56307993E1B95DA9744E66435FC7B7F93BA84D4AC38D81C2EC8339E79E67AEBEF2A2EF06E027D9FB3A1154A711F3537025B489946CA1B2586AB5DDBFC9CC18F4E595B72292B0846A7FA228F2CE9CCE1E6D6A5F20B8E238B9DF34C82261FCB4EF5708A6866AC31B3656B30A854FADE52E2D2E310D98CBB1417A21F146ABFA56C34168BE6B22D65C24A438FB6F7F6BE7FBED7FDE3F403F3469D2D');
INSERT INTO "outbox" VALUES(4,'931321b9e9de4aff97571de742010689',NULL,NULL,1700000000.0,1700000000.0,1,X'78015D50CB6E02310CFC179FA1825E2AF12B08ADBC59B3B8103B380994AEF6DFEB6C41AA9A931F339ECCEC27289A38C00E82C6540BC10A4E9A4B1B7819A99C74F0C6AA742CB9A08406411B33EC26E08823F97AA09E517CF1C274BCB0A818D3E073A36BA55CBA9CC8C526EFB3560BB45CB98554BD789F57309AD6E4F57E02C1D84EDFA9777ED20B8787B72885D7783CB27079F822074D0D6618CE301F567054EB9BF804DF2A6D237A43F0D342686DFCB4874EBE7339B1386681CE0E4A170C14493C8009CE2CCDC5CB9313FEB9FA93D448428685D5CF6D5DAC46EC44876670EFBF4A815BD124824AA1AF4520997E5228BF61A13B6CD99A5E1696871F7B3270F62BBDA7FC75BD6D868211161A3AF45BDB8FCDF3BD6DE6C30FCFF99C0A');
INSERT INTO "outbox" VALUES(5,'e4e992785549440d8a57d567b35cb574',NULL,NULL,1700000000.0,1700000000.0,1,X'78015D50D16EC2300CFC973CB389F132895F41A832A9291ED4CE1C07C6AAFEFBEC0EA46979B273E73B9F7753322994D33665194B334CAB74926AFED17B39A29DA4F7461B77C4D580735040879AB653A211060C2E1E08D88127A7A3650A4D094348F1B361B5AE1674B3C9FB2A4D332E2AD75C9A179B79958EA287189DD2B77028B35C213930A8B4E2A4DD9418C6406E7870E12217CA776F818D5EE0782426BB3B50B394A029E4739AF7ABC4081AC28F78E09C1BD989D8498BD9EC36E5021947643FC094CEC491E299C907FEA5FA73A90119158CC4E5366ED646E858FA08B873F392298AB0C8C2865F8B01D50EFA3136306DE82C950FCCF67B3C5FDF05456BC4CF8A60D877E0736FEFEBC77B5DCFFB1FED189690');
INSERT INTO "outbox" VALUES(6,'56f663cb450d46bf9338a41724531006',NULL,NULL,1700000000.0,1700000000.0,1,X'78015D8FD16AC3300C45FF45CF5969F632C8AF9412545BA4DE62C9B5E53108F9F7C96E03637EBAB2A473AF2E1BA8A4E060022731552518E02E45DB87C9487A176F45AE3C072E8AECDA08E6A5C0B44188B890B53DDD02B2358E9939F42D5A090B796B647A542A3A9744E6B6595DA466471DF3ED5235F1BEEF03A4151D45628BB0C157E0C639A8CDE01FF74FD88598326A1086691C806BC499C5378BCBD5C02E34D13C9CB0D24F7748593EC9E9332FAEA19F9765ED5B767FBC5106DB3EF2BFFC1F6F2334502654F2331A6BFC38BFDEE9BC5F7F01400A7311');
INSERT INTO "outbox" VALUES(7,'07eee642b8db41f489c0192f5fba7231',NULL,NULL,1700000000.0,1700000000.0,1,X'78014D8FD10AC2300C45FF25CF43F44184FD8A48896DD8AAB6996D2ACAD8BF9B4C11FB940BF79CA4C71984A7E8A18707DF5A22E860E42A9A51C7443272D0E00BA190FB75B00C15FAF90BB9689D80624CA17BA32AAE4EA4DA5973E5563CADFD210E787E8985FDB27430DDD053A2AC0B67B8C66C9EDF927FEBDF5103652A289133F4BB0E724BE83207731E4FAAF4D106B37BCE42CFD51DABC390A222521A69ABF085BC7C2EE7C9845C2A18B47E3538546E77D87EDF66BB9CDE320D64FA');
CREATE TABLE pending_imports (
	id BIGINT NOT NULL, 
	after_serial BIGINT NOT NULL, 
	active_at DOUBLE NOT NULL, 
	failure TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE placements (
	serial INTEGER NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	id VARCHAR(255) NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	decided_at DOUBLE NOT NULL, 
	project VARCHAR(255) NOT NULL, 
	host VARCHAR(255), 
	dest_host VARCHAR(255), 
	cluster VARCHAR(255), 
	vcpus BIGINT, 
	memory_mb BIGINT, 
	disk_gb BIGINT, 
	gigabytes BIGINT, 
	import_id BIGINT, 
	event TEXT, 
	body TEXT NOT NULL, 
	PRIMARY KEY (serial)
);
INSERT INTO "placements" VALUES(14,'instance','gpu','placed',1700000000.0,'alice','gpu',NULL,NULL,2,NULL,NULL,NULL,NULL,'{"action":"placed","origin":{"actor":"alice","project":"alice","method":"run_instance","request_id":"req-1"}}','{"kind":"instance","id":"gpu","state":"placed","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":2},"numa_nodes":1,"pci":[{"kind":"g","numa_policy":"required"}],"hints":{"why":"test"},"movable":false},"claim":{"kind":"instance","id":"gpu","host":"gpu","resources":{"vcpus":2},"project":"alice","numa_nodes":[0],"pci":[{"kind":"g","count":1,"numa_node":0}]},"generation":1,"decision":{"hosts":6,"refused_by":{"disabled":1,"numa":4}},"extras":{"image":"debian"}}');
INSERT INTO "placements" VALUES(15,'instance','moving','placed',1700000000.0,'alice','a','b',NULL,2,NULL,NULL,NULL,NULL,NULL,'{"kind":"instance","id":"moving","state":"placed","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":2},"zone":"z","require":{"ssd":["true"]},"prefer":{"rack":["a","b"]},"groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]},"claim":{"kind":"instance","id":"moving","host":"a","resources":{"vcpus":2},"project":"alice","groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]},"generation":1,"decision":{"hosts":6,"refused_by":{"zone":2},"runners_up":[["b",null],["c","prefer"]]},"move":{"claim":{"kind":"instance","id":"moving","host":"b","resources":{"vcpus":2},"project":"alice","groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]},"generation":2,"began_at":1700000000.0,"decision":{"hosts":6,"refused_by":{"zone":2,"tried":1},"runners_up":[["c","prefer"],["d","prefer"]],"move":{"source":"a"}}},"extras":{"image":"debian"}}');
INSERT INTO "placements" VALUES(17,'instance','retried','placed',1700000000.0,'alice','d',NULL,NULL,2,NULL,NULL,NULL,NULL,NULL,'{"kind":"instance","id":"retried","state":"placed","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":2},"forbid":{"zone":["nova"]},"groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}],"near":{"kind":"host","id":"a","within":"zone"}},"claim":{"kind":"instance","id":"retried","host":"d","resources":{"vcpus":2},"project":"alice","groups":[{"name":"web","policy":"anti-affinity","scope":"rack"}]},"generation":2,"decision":{"hosts":6,"refused_by":{"disabled":1,"tried":1,"forbid":1,"group":2}},"tried":["c"],"extras":{"image":"debian"}}');
INSERT INTO "placements" VALUES(19,'instance','refused','refused',1700000000.0,'alice',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"kind":"instance","id":"refused","state":"refused","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":99}},"decision":{"hosts":6,"refused_by":{"disabled":1,"vcpus":5},"nearest_miss":{"host":"gpu","reasons":["needs 99 vcpus, has only 8 in all (91 short)"]}}}');
INSERT INTO "placements" VALUES(20,'instance','released','released',1700000000.0,'alice',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"kind":"instance","id":"released","state":"released","decided_at":1700000000.0,"project":"alice","spec":{"resources":{"vcpus":2}},"generation":1,"decision":{"hosts":6,"refused_by":{"disabled":1},"runners_up":[["gpu","load"],["a","load"]]}}');
INSERT INTO "placements" VALUES(22,'instance','never asked','released',1700000000.0,'operators',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"kind":"instance","id":"never asked","state":"released","decided_at":1700000000.0,"project":"operators"}');
INSERT INTO "placements" VALUES(23,'volume','data','placed',1700000000.0,'operators','a',NULL,'cluster',NULL,NULL,NULL,5,NULL,'{"action":"placed","origin":{"actor":"operators","project":"operators","method":"schedule_cluster"},"note":"it was placed together with the rest of cluster cluster"}','{"kind":"volume","id":"data","state":"placed","decided_at":1700000000.0,"project":"operators","spec":{"resources":{"gigabytes":5}},"claim":{"kind":"volume","id":"data","host":"a","resources":{"gigabytes":5},"project":"operators"},"generation":1,"decision":{"note":"it was placed together with the rest of cluster cluster"},"cluster":"cluster"}');
CREATE TABLE pool_samples (
	hour BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (hour)
);
INSERT INTO "pool_samples" VALUES(472222,'{"default":{"vcpus":[0,54],"memory_mb":[0,98304],"g":[0,1],"gigabytes":[0,10000]}}');
CREATE TABLE pools (
	name VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "pools" VALUES('reserved','{"projects":["bob"],"policy":"pack"}');
CREATE TABLE projects (
	name VARCHAR(255) NOT NULL, 
	pool VARCHAR(255), 
	quota TEXT NOT NULL, 
	used TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "projects" VALUES('alice',NULL,'{"vcpus":1000}','{"instances":3,"vcpus":6,"g":1}');
INSERT INTO "projects" VALUES('operators',NULL,'{}','{"gigabytes":5}');
CREATE TABLE runs (
	id BIGINT NOT NULL, 
	goal VARCHAR(16) NOT NULL, 
	state VARCHAR(16) NOT NULL, 
	changed_at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "runs" VALUES(1,'maintenance','running',1700000000.0,'{"id":1,"goal":"maintenance","origin":{"actor":"operators","project":"operators","method":"start_run"},"started_at":1700000000.0,"changed_at":1700000000.0,"reason":"waiting for the maintenance of off","hosts":["off"],"held":["off"],"ready":["off"],"returning":["off"],"must_plan":false,"planned_for":"[0,0,0,0,0,1,\"\"]","task":1}');
CREATE TABLE secret_arguments (
	id VARCHAR(255) NOT NULL, 
	kind VARCHAR(16) NOT NULL, 
	stored_at DOUBLE NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id, kind)
);
CREATE TABLE service_states (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
);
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
INSERT INTO "services" VALUES(6,19,'off','compute','{"host":"off","enabled":false,"resources":{"vcpus":{"total":8},"memory_mb":{"total":16384}},"fenced":true,"held_by":1}');
INSERT INTO "services" VALUES(7,1,'a','volume','{"host":"a","topic":"volume","zone":"z","cell":"c","rack":"a","monitored":false}');
CREATE TABLE tokens (
	name VARCHAR(255) NOT NULL, 
	role VARCHAR(16) NOT NULL, 
	project VARCHAR(255), 
	secret_hash VARCHAR(64) NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "tokens" VALUES('monitoring','reader',NULL,'ae8e0ee1c9195720860cb3f3ee1b19c1fe40c3850bd22a121d190e66d147c13b',1700000000.0);
CREATE INDEX dead_letters_by_created_at ON dead_letters (created_at);
CREATE INDEX events_by_id ON events (id, serial);
CREATE INDEX events_by_project ON events (project, serial) WHERE project IS NOT NULL;
CREATE INDEX events_by_other_host ON events (other_host, serial) WHERE other_host IS NOT NULL;
CREATE INDEX events_by_host ON events (host, serial) WHERE host IS NOT NULL;
CREATE INDEX events_by_other_project ON events (other_project, serial) WHERE other_project IS NOT NULL;
CREATE INDEX group_members_by_group ON group_members (name, project);
CREATE INDEX mirrored_by_name ON mirrored (kind, name);
CREATE INDEX outbox_by_batch_id ON outbox (batch_id);
CREATE INDEX outbox_by_due_at ON outbox (due_at);
CREATE INDEX outbox_by_host ON outbox (host, topic);
CREATE UNIQUE INDEX placements_by_id ON placements (id, kind);
CREATE INDEX placements_by_state ON placements (state, decided_at);
CREATE INDEX placements_by_project ON placements (project, serial, vcpus, memory_mb, disk_gb, gigabytes);
CREATE INDEX placements_by_cluster ON placements (cluster) WHERE cluster IS NOT NULL;
CREATE INDEX placements_by_host ON placements (host) WHERE host IS NOT NULL;
CREATE INDEX placements_by_dest_host ON placements (dest_host) WHERE dest_host IS NOT NULL;
CREATE INDEX secret_arguments_by_stored_at ON secret_arguments (stored_at);
CREATE INDEX service_states_by_revision ON service_states (revision);
CREATE INDEX services_by_revision ON services (revision);
CREATE INDEX tokens_by_secret_hash ON tokens (secret_hash);
COMMIT;
