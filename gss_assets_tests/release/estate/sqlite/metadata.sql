BEGIN TRANSACTION;
CREATE TABLE bronze_ingestion_config (
	dataset TEXT NOT NULL, 
	source_connection_key TEXT, 
	source_connection_type TEXT, 
	source_database TEXT, 
	source_schema TEXT, 
	source_table TEXT, 
	source_query TEXT, 
	cdc_source_query TEXT, 
	sink_connection_key TEXT, 
	sink_connection_type TEXT, 
	sink_path_template TEXT, 
	sink_file_format TEXT, 
	is_cdc BOOLEAN, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (dataset)
);
CREATE TABLE connection_config (
	connection_key TEXT NOT NULL, 
	fabric_connection_id TEXT, 
	connection_type TEXT, 
	description TEXT, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (connection_key)
);
CREATE TABLE data_quality (
	run_id TEXT, 
	task_name TEXT, 
	check_name TEXT, 
	metric_value DOUBLE, 
	threshold_value DOUBLE, 
	status TEXT, 
	created_ts DATETIME
);
INSERT INTO "data_quality" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','customers','range_amount',1.0,0.0,'QUARANTINED','2025-03-01 08:00:07.800653');
INSERT INTO "data_quality" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','orders','range_amount',1.0,0.0,'QUARANTINED','2025-03-01 08:00:07.852528');
INSERT INTO "data_quality" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','events','range_amount',1.0,0.0,'QUARANTINED','2025-03-01 08:00:08.078338');
INSERT INTO "data_quality" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','deliveries','range_amount',1.0,0.0,'QUARANTINED','2025-03-01 08:00:08.117664');
INSERT INTO "data_quality" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','stock','range_amount',1.0,0.0,'QUARANTINED','2025-03-01 08:00:09.365048');
INSERT INTO "data_quality" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','regions','range_amount',1.0,0.0,'QUARANTINED','2025-03-01 08:00:09.561942');
INSERT INTO "data_quality" VALUES('628f9cf2-9da8-57b8-b2d9-3aad192e7439','price_total','not_null_total',0.0,0.0,'PASSED','2025-03-01 08:00:10.219471');
INSERT INTO "data_quality" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','events','range_amount',1.0,0.0,'QUARANTINED','2025-03-02 09:00:04.487211');
INSERT INTO "data_quality" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','deliveries','range_amount',1.0,0.0,'QUARANTINED','2025-03-02 09:00:04.895986');
INSERT INTO "data_quality" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','customers','range_amount',2.0,0.0,'QUARANTINED','2025-03-02 09:00:04.982519');
INSERT INTO "data_quality" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','orders','range_amount',2.0,0.0,'QUARANTINED','2025-03-02 09:00:05.050891');
INSERT INTO "data_quality" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','regions','range_amount',2.0,0.0,'QUARANTINED','2025-03-02 09:00:07.118945');
INSERT INTO "data_quality" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','stock','range_amount',2.0,0.0,'QUARANTINED','2025-03-02 09:00:07.305631');
CREATE TABLE dataset_config (
	pipeline_name TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	source_table TEXT, 
	target_table TEXT, 
	watermark_column TEXT, 
	watermark_type TEXT, 
	merge_keys TEXT, 
	updated_ts DATETIME, 
	PRIMARY KEY (pipeline_name, dataset)
);
INSERT INTO "dataset_config" VALUES('ingest','regions','items','bronze.regions',NULL,NULL,NULL,'2025-03-01 07:00:00.860477');
INSERT INTO "dataset_config" VALUES('ingest','stock','items','bronze.stock',NULL,NULL,NULL,'2025-03-01 07:00:00.860515');
INSERT INTO "dataset_config" VALUES('ingest','deliveries','arrivals','bronze.deliveries',NULL,NULL,NULL,'2025-03-01 07:00:00.860538');
INSERT INTO "dataset_config" VALUES('ingest','events','items','bronze.events','id','long',NULL,'2025-03-01 07:00:00.860557');
INSERT INTO "dataset_config" VALUES('ingest','orders','items','bronze.orders','changed_at','timestamp','id','2025-03-01 07:00:00.860574');
INSERT INTO "dataset_config" VALUES('ingest','customers','items','bronze.customers',NULL,NULL,'id','2025-03-01 07:00:00.860592');
INSERT INTO "dataset_config" VALUES('ingest','prices',NULL,'bronze.prices',NULL,NULL,NULL,'2025-03-01 07:00:00.860609');
INSERT INTO "dataset_config" VALUES('report','price_total',NULL,'gold.price_total',NULL,NULL,NULL,'2025-03-01 07:00:00.860627');
CREATE TABLE dataset_execution_policy (
	dataset TEXT NOT NULL, 
	min_interval_minutes INTEGER, 
	schedule_expr TEXT, 
	timezone TEXT, 
	skip_if_fresh BOOLEAN, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (dataset)
);
CREATE TABLE error_log (
	error_id TEXT NOT NULL, 
	run_id TEXT, 
	task_name TEXT, 
	error_type TEXT, 
	message TEXT, 
	stacktrace TEXT, 
	created_ts DATETIME, 
	PRIMARY KEY (error_id)
);
INSERT INTO "error_log" VALUES('2f0e4e2b-06a2-45c3-997b-713ac40a3fb4','fc5d57fa-1766-59f3-96ec-8feae130a899','events','LockLost','The lock on events (ingest) was released by operator@loader: its process was killed','gss_assets.errors.LockLost: The lock on events (ingest) was released by operator@loader: its process was killed
','2025-03-03 12:00:00.670561');
INSERT INTO "error_log" VALUES('e46b729e-3446-432e-8a57-855212e4d96a','fc5d57fa-1766-59f3-96ec-8feae130a899','regions','LockLost','The lock on regions (ingest) was released by operator@loader: its process was killed','gss_assets.errors.LockLost: The lock on regions (ingest) was released by operator@loader: its process was killed
','2025-03-03 13:00:00.584167');
INSERT INTO "error_log" VALUES('7bbfe7ce-0ec4-484f-acfb-03aea2b4de60','fc5d57fa-1766-59f3-96ec-8feae130a899','stock','LockLost','The lock on stock (ingest) was released by operator@loader: its process was killed','gss_assets.errors.LockLost: The lock on stock (ingest) was released by operator@loader: its process was killed
','2025-03-03 14:00:00.698290');
CREATE TABLE execution_compute_config (
	compute_key TEXT NOT NULL, 
	execution_engine TEXT, 
	compute_type TEXT, 
	existing_cluster_id TEXT, 
	job_cluster_key TEXT, 
	cluster_spec_json TEXT, 
	warehouse_id TEXT, 
	policy_id TEXT, 
	libraries_json TEXT, 
	timeout_seconds INTEGER, 
	max_retries INTEGER, 
	min_retry_interval_millis INTEGER, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (compute_key)
);
CREATE TABLE execution_workspace_config (
	workspace_key TEXT NOT NULL, 
	execution_engine TEXT, 
	workspace_name TEXT, 
	workspace_url TEXT, 
	fabric_workspace_id TEXT, 
	connection_id TEXT, 
	azure_tenant_id TEXT, 
	azure_client_id TEXT, 
	client_secret_scope TEXT, 
	client_secret_key TEXT, 
	environment TEXT, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (workspace_key)
);
CREATE TABLE gss_alert (
	alert_id TEXT NOT NULL, 
	sent_ts DATETIME, 
	PRIMARY KEY (alert_id)
);
CREATE TABLE gss_asset_key (
	layer TEXT NOT NULL, 
	name TEXT NOT NULL, 
	pipeline_name TEXT, 
	dataset TEXT, 
	PRIMARY KEY (layer, name)
);
INSERT INTO "gss_asset_key" VALUES('bronze','customers','ingest','customers');
INSERT INTO "gss_asset_key" VALUES('bronze','deliveries','ingest','deliveries');
INSERT INTO "gss_asset_key" VALUES('bronze','events','ingest','events');
INSERT INTO "gss_asset_key" VALUES('bronze','orders','ingest','orders');
INSERT INTO "gss_asset_key" VALUES('bronze','prices','ingest','prices');
INSERT INTO "gss_asset_key" VALUES('bronze','regions','ingest','regions');
INSERT INTO "gss_asset_key" VALUES('bronze','stock','ingest','stock');
INSERT INTO "gss_asset_key" VALUES('gold','price_total','report','price_total');
CREATE TABLE gss_connection (
	connection_key TEXT NOT NULL, 
	spec_json TEXT, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (connection_key)
);
INSERT INTO "gss_connection" VALUES('shop','{"type": "sqlite", "url_env": "SHOP_URL"}',1,'2025-03-01 07:00:00.860456','2025-03-01 07:00:00.860458');
CREATE TABLE gss_dataset (
	pipeline_name TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	spec_json TEXT, 
	description TEXT, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (pipeline_name, dataset)
);
INSERT INTO "gss_dataset" VALUES('ingest','regions','{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}}',NULL,1,'2025-03-01 07:00:00.860496','2025-03-01 07:00:00.860498');
INSERT INTO "gss_dataset" VALUES('ingest','stock','{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "write": {"mode": "snapshot"}}',NULL,1,'2025-03-01 07:00:00.860525','2025-03-01 07:00:00.860526');
INSERT INTO "gss_dataset" VALUES('ingest','deliveries','{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "write": {"mode": "append"}}',NULL,1,'2025-03-01 07:00:00.860546','2025-03-01 07:00:00.860548');
INSERT INTO "gss_dataset" VALUES('ingest','events','{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "write": {"mode": "append"}}',NULL,1,'2025-03-01 07:00:00.860564','2025-03-01 07:00:00.860565');
INSERT INTO "gss_dataset" VALUES('ingest','orders','{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "watermark": {"lookback_minutes": 10}, "write": {"mode": "merge"}}',NULL,1,'2025-03-01 07:00:00.860581','2025-03-01 07:00:00.860583');
INSERT INTO "gss_dataset" VALUES('ingest','customers','{"checks": [{"on_failure": "quarantine", "range": {"column": "amount", "min": 0}}], "parquet_date_fix": {"columns": ["due"], "cutoff_date": "1900-01-01"}, "source": {"connection": "shop"}, "write": {"mode": "scd2"}}',NULL,1,'2025-03-01 07:00:00.860599','2025-03-01 07:00:00.860600');
INSERT INTO "gss_dataset" VALUES('ingest','prices','{"source": {"file": "shop/prices", "locale": "es-AR", "schema": "code string, price decimal(10,2)"}, "write": {"mode": "append"}}',NULL,1,'2025-03-01 07:00:00.860616','2025-03-01 07:00:00.860618');
INSERT INTO "gss_dataset" VALUES('report','price_total','{"checks": [{"not_null": ["total"]}], "skip_unchanged": true, "sql": "SELECT $currency AS currency, sum(price) AS total FROM bronze.prices"}',NULL,1,'2025-03-01 07:00:00.860634','2025-03-01 07:00:00.860635');
CREATE TABLE gss_deployment (
	deployment_id TEXT NOT NULL, 
	git_sha TEXT, 
	content_hash TEXT, 
	applied_by TEXT, 
	summary TEXT, 
	applied_ts DATETIME, 
	PRIMARY KEY (deployment_id)
);
INSERT INTO "gss_deployment" VALUES('928b6e83-4f53-45f9-879c-81bcae229546','0123456789abcdef0123456789abcdef01234567','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4','operator@loader','12 added, 0 changed, 0 dropped','2025-03-01 07:00:00.867268');
CREATE TABLE gss_execution (
	execution_id TEXT NOT NULL, 
	group_name TEXT, 
	request_json TEXT, 
	git_sha TEXT, 
	config_hash TEXT, 
	start_ts DATETIME, 
	PRIMARY KEY (execution_id)
);
INSERT INTO "gss_execution" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','daily','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}','0123456789abcdef0123456789abcdef01234567','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4','2025-03-01 08:00:04.375248');
INSERT INTO "gss_execution" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','daily','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}','0123456789abcdef0123456789abcdef01234567','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4','2025-03-02 09:00:02.380244');
INSERT INTO "gss_execution" VALUES('30ecdfb6-7802-4c74-b653-6506f8964951','daily','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}','0123456789abcdef0123456789abcdef01234567','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4','2025-03-03 10:00:02.884788');
INSERT INTO "gss_execution" VALUES('07f23cca-2406-420f-bc31-5d02d49a9fdb','daily','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}','0123456789abcdef0123456789abcdef01234567','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4','2025-03-03 15:00:02.059926');
CREATE TABLE gss_lock (
	pipeline_name TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	lock_id TEXT, 
	kind TEXT, 
	run_id TEXT, 
	execution_id TEXT, 
	task_run_id TEXT, 
	request_json TEXT, 
	host TEXT, 
	pid INTEGER, 
	acquired_ts DATETIME, 
	heartbeat_ts DATETIME, 
	PRIMARY KEY (pipeline_name, dataset)
);
INSERT INTO "gss_lock" VALUES('ingest','customers','b236982b-ad39-4038-b2e2-417284982ca9','step','ea76f954-c61a-56ce-9c08-53bb4577c668','07f23cca-2406-420f-bc31-5d02d49a9fdb','e545e7d0-2d55-465d-b18f-022f63a957be','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}','loader',5889,'2025-03-03 15:00:02.073748','2025-03-03 15:00:05.331068');
INSERT INTO "gss_lock" VALUES('ingest','deliveries','9b9bbfdc-d647-4a4b-a1c5-3545005a0c32','step','ea76f954-c61a-56ce-9c08-53bb4577c668','07f23cca-2406-420f-bc31-5d02d49a9fdb','04bbbbb7-b3c5-49b6-986a-e3aca50af9d3','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}','loader',5889,'2025-03-03 15:00:02.088516','2025-03-03 15:00:05.244731');
INSERT INTO "gss_lock" VALUES('ingest','orders','f19ba045-f3ab-4934-82a3-1ae0bdfaf64f','step','ea76f954-c61a-56ce-9c08-53bb4577c668','07f23cca-2406-420f-bc31-5d02d49a9fdb','3ac90295-93e6-4b72-b6d6-692cbf68acd6','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}','loader',5889,'2025-03-03 15:00:02.149762','2025-03-03 15:00:05.336889');
CREATE TABLE gss_lock_history (
	lock_id TEXT NOT NULL, 
	pipeline_name TEXT, 
	dataset TEXT, 
	kind TEXT, 
	run_id TEXT, 
	execution_id TEXT, 
	task_run_id TEXT, 
	released_by TEXT, 
	reason TEXT, 
	is_manual BOOLEAN, 
	acquired_ts DATETIME, 
	released_ts DATETIME, 
	PRIMARY KEY (lock_id)
);
INSERT INTO "gss_lock_history" VALUES('14829a22-55d7-408d-9e88-be4b9a53b578','ingest','customers','step','f66632a5-5c50-5d22-aaa5-2f5b005d972e','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','5bde9d8c-1333-436e-a5b7-5719d9d3899c','owner','the load ended',0,'2025-03-01 08:00:04.385427','2025-03-01 08:00:07.816370');
INSERT INTO "gss_lock_history" VALUES('65d68b3c-854d-49c7-b0e2-03cf40bc24b3','ingest','orders','step','f66632a5-5c50-5d22-aaa5-2f5b005d972e','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','563630fa-a705-47e7-9d4a-c3f34fdf7081','owner','the load ended',0,'2025-03-01 08:00:04.658528','2025-03-01 08:00:07.872786');
INSERT INTO "gss_lock_history" VALUES('324ee34f-53db-430d-b937-8d46ac156819','ingest','events','step','f66632a5-5c50-5d22-aaa5-2f5b005d972e','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','9cc3f8da-cafb-4a13-a569-869544d86d6c','owner','the load ended',0,'2025-03-01 08:00:04.583812','2025-03-01 08:00:08.082578');
INSERT INTO "gss_lock_history" VALUES('18b86ce0-40bd-4934-983a-01dc7df76d4b','ingest','deliveries','step','f66632a5-5c50-5d22-aaa5-2f5b005d972e','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','56c6e3a8-280d-4b8f-b3d5-ee5f574cffbf','owner','the load ended',0,'2025-03-01 08:00:04.536375','2025-03-01 08:00:08.160440');
INSERT INTO "gss_lock_history" VALUES('5adfef31-206d-4dfa-824e-f73abe3e100d','ingest','stock','step','f66632a5-5c50-5d22-aaa5-2f5b005d972e','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','c7982d89-12a3-43a3-aa1b-6adb1f16622d','owner','the load ended',0,'2025-03-01 08:00:08.779549','2025-03-01 08:00:09.366476');
INSERT INTO "gss_lock_history" VALUES('18471dc5-c16c-42f9-9041-54e044fc1a9e','ingest','regions','step','f66632a5-5c50-5d22-aaa5-2f5b005d972e','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','8e99a074-e8cd-40b1-bd00-13b3b1ff2808','owner','the load ended',0,'2025-03-01 08:00:08.731511','2025-03-01 08:00:09.573483');
INSERT INTO "gss_lock_history" VALUES('0079dab0-7b5c-4b58-8485-6fa49260d43b','ingest','prices','step','f66632a5-5c50-5d22-aaa5-2f5b005d972e','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','faaaaefb-8138-4132-9a48-e31ff67e218f','owner','the load ended',0,'2025-03-01 08:00:08.632589','2025-03-01 08:00:09.790182');
INSERT INTO "gss_lock_history" VALUES('d1d3dcca-8998-4ef0-82a2-df02276890ad','report','price_total','step','628f9cf2-9da8-57b8-b2d9-3aad192e7439','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','70f56bb5-4e0f-4892-bb1f-dbb9ba6cf7c6','owner','the load ended',0,'2025-03-01 08:00:09.988059','2025-03-01 08:00:10.220745');
INSERT INTO "gss_lock_history" VALUES('ceba1642-4b22-4678-9fb0-95b382b00f35','ingest','events','step','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','0ca21c79-b7ee-4874-8a05-a14fde4f2880','owner','the load ended',0,'2025-03-02 09:00:02.650045','2025-03-02 09:00:04.491126');
INSERT INTO "gss_lock_history" VALUES('5b2324c5-b244-4552-8085-551375a43001','ingest','deliveries','step','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','10c6ec69-42d9-497f-9e36-517319e189c4','owner','the load ended',0,'2025-03-02 09:00:02.525652','2025-03-02 09:00:04.925603');
INSERT INTO "gss_lock_history" VALUES('a68d19d8-96ee-4f72-9e17-a43463633c61','ingest','customers','step','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','fc92f6e7-d88a-4003-8a83-80c67d31b8ec','owner','the load ended',0,'2025-03-02 09:00:02.383921','2025-03-02 09:00:05.006240');
INSERT INTO "gss_lock_history" VALUES('fb5bd329-1707-461f-8e2f-34447c9b361b','ingest','orders','step','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','aa9e85f8-d633-4bc3-b833-1147bdb5fb05','owner','the load ended',0,'2025-03-02 09:00:02.561312','2025-03-02 09:00:05.054816');
INSERT INTO "gss_lock_history" VALUES('39e59ea6-cf4a-4c77-9705-383aec518614','ingest','prices','step','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','a7ce42e9-7fa1-4b1a-b55f-937f1a64af91','owner','the load ended',0,'2025-03-02 09:00:05.231049','2025-03-02 09:00:06.272312');
INSERT INTO "gss_lock_history" VALUES('de22fdba-9b98-440a-8e87-48ec378023b1','ingest','regions','step','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','9e70ae6f-2a20-48a6-a117-e6569f1a9737','owner','the load ended',0,'2025-03-02 09:00:05.843677','2025-03-02 09:00:07.223326');
INSERT INTO "gss_lock_history" VALUES('e0bb1380-1653-47b7-bf20-2228f9b55656','ingest','stock','step','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','d8e14ada-6b73-4b28-a7c2-632c6c44951d','owner','the load ended',0,'2025-03-02 09:00:06.011414','2025-03-02 09:00:07.573837');
INSERT INTO "gss_lock_history" VALUES('e220bfd9-395f-41a8-b904-976b4446532c','report','price_total','step','7bf7f052-2e5b-54a6-b461-9c86bc183e28','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','16847f3c-009c-4485-a486-abf4f182548b','owner','the load ended',0,'2025-03-02 09:00:06.619755','2025-03-02 09:00:08.051584');
INSERT INTO "gss_lock_history" VALUES('f7b412c8-d69c-4cab-9652-719e0244bced','ingest','events','step','fc5d57fa-1766-59f3-96ec-8feae130a899','30ecdfb6-7802-4c74-b653-6506f8964951','5c19e898-d367-401b-8862-4a08e07a0663','operator@loader','its process was killed',1,'2025-03-03 10:00:02.952565','2025-03-03 12:00:00.666563');
INSERT INTO "gss_lock_history" VALUES('d012528e-c9e5-4d29-a9e1-439094511832','ingest','regions','step','fc5d57fa-1766-59f3-96ec-8feae130a899','30ecdfb6-7802-4c74-b653-6506f8964951','bf303ea1-c911-4227-983c-28e5b53901c9','operator@loader','its process was killed',1,'2025-03-03 10:00:03.148689','2025-03-03 13:00:00.577885');
INSERT INTO "gss_lock_history" VALUES('80ad5ae3-149d-4637-8ec3-9789eab52fe4','ingest','stock','step','fc5d57fa-1766-59f3-96ec-8feae130a899','30ecdfb6-7802-4c74-b653-6506f8964951','7c7434c5-9f07-4d55-9034-0fd095f7e674','operator@loader','its process was killed',1,'2025-03-03 10:00:03.199720','2025-03-03 14:00:00.694250');
CREATE TABLE gss_owned_row (
	table_name TEXT NOT NULL, 
	key_json TEXT NOT NULL, 
	applied_json TEXT, 
	PRIMARY KEY (table_name, key_json)
);
INSERT INTO "gss_owned_row" VALUES('pipeline_execution_config','["ingest"]','{"dropped": false, "row": {"execution_engine": "local", "is_active": true, "medallion_layer": "bronze", "pipeline_name": "ingest"}}');
INSERT INTO "gss_owned_row" VALUES('pipeline_execution_config','["report"]','{"dropped": false, "row": {"execution_engine": "local", "is_active": true, "medallion_layer": "gold", "parameters_json": "{\"currency\": \"ARS\"}", "pipeline_name": "report"}}');
INSERT INTO "gss_owned_row" VALUES('gss_connection','["shop"]','{"dropped": false, "row": {"connection_key": "shop", "is_active": true, "spec_json": "{\"type\": \"sqlite\", \"url_env\": \"SHOP_URL\"}"}}');
INSERT INTO "gss_owned_row" VALUES('dataset_config','["ingest", "regions"]','{"dropped": false, "row": {"dataset": "regions", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.regions"}}');
INSERT INTO "gss_owned_row" VALUES('gss_dataset','["ingest", "regions"]','{"dropped": false, "row": {"dataset": "regions", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}}"}}');
INSERT INTO "gss_owned_row" VALUES('dataset_config','["ingest", "stock"]','{"dropped": false, "row": {"dataset": "stock", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.stock"}}');
INSERT INTO "gss_owned_row" VALUES('gss_dataset','["ingest", "stock"]','{"dropped": false, "row": {"dataset": "stock", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"write\": {\"mode\": \"snapshot\"}}"}}');
INSERT INTO "gss_owned_row" VALUES('dataset_config','["ingest", "deliveries"]','{"dropped": false, "row": {"dataset": "deliveries", "pipeline_name": "ingest", "source_table": "arrivals", "target_table": "bronze.deliveries"}}');
INSERT INTO "gss_owned_row" VALUES('gss_dataset','["ingest", "deliveries"]','{"dropped": false, "row": {"dataset": "deliveries", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"write\": {\"mode\": \"append\"}}"}}');
INSERT INTO "gss_owned_row" VALUES('dataset_config','["ingest", "events"]','{"dropped": false, "row": {"dataset": "events", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.events", "watermark_column": "id", "watermark_type": "long"}}');
INSERT INTO "gss_owned_row" VALUES('gss_dataset','["ingest", "events"]','{"dropped": false, "row": {"dataset": "events", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"write\": {\"mode\": \"append\"}}"}}');
INSERT INTO "gss_owned_row" VALUES('dataset_config','["ingest", "orders"]','{"dropped": false, "row": {"dataset": "orders", "merge_keys": "id", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.orders", "watermark_column": "changed_at", "watermark_type": "timestamp"}}');
INSERT INTO "gss_owned_row" VALUES('gss_dataset','["ingest", "orders"]','{"dropped": false, "row": {"dataset": "orders", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"watermark\": {\"lookback_minutes\": 10}, \"write\": {\"mode\": \"merge\"}}"}}');
INSERT INTO "gss_owned_row" VALUES('dataset_config','["ingest", "customers"]','{"dropped": false, "row": {"dataset": "customers", "merge_keys": "id", "pipeline_name": "ingest", "source_table": "items", "target_table": "bronze.customers"}}');
INSERT INTO "gss_owned_row" VALUES('gss_dataset','["ingest", "customers"]','{"dropped": false, "row": {"dataset": "customers", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"checks\": [{\"on_failure\": \"quarantine\", \"range\": {\"column\": \"amount\", \"min\": 0}}], \"parquet_date_fix\": {\"columns\": [\"due\"], \"cutoff_date\": \"1900-01-01\"}, \"source\": {\"connection\": \"shop\"}, \"write\": {\"mode\": \"scd2\"}}"}}');
INSERT INTO "gss_owned_row" VALUES('dataset_config','["ingest", "prices"]','{"dropped": false, "row": {"dataset": "prices", "pipeline_name": "ingest", "target_table": "bronze.prices"}}');
INSERT INTO "gss_owned_row" VALUES('gss_dataset','["ingest", "prices"]','{"dropped": false, "row": {"dataset": "prices", "is_active": true, "pipeline_name": "ingest", "spec_json": "{\"source\": {\"file\": \"shop/prices\", \"locale\": \"es-AR\", \"schema\": \"code string, price decimal(10,2)\"}, \"write\": {\"mode\": \"append\"}}"}}');
INSERT INTO "gss_owned_row" VALUES('dataset_config','["report", "price_total"]','{"dropped": false, "row": {"dataset": "price_total", "pipeline_name": "report", "target_table": "gold.price_total"}}');
INSERT INTO "gss_owned_row" VALUES('gss_dataset','["report", "price_total"]','{"dropped": false, "row": {"dataset": "price_total", "is_active": true, "pipeline_name": "report", "spec_json": "{\"checks\": [{\"not_null\": [\"total\"]}], \"skip_unchanged\": true, \"sql\": \"SELECT $currency AS currency, sum(price) AS total FROM bronze.prices\"}"}}');
INSERT INTO "gss_owned_row" VALUES('pipeline_dependency_group','["daily", "ingest", ""]','{"dropped": false, "row": {"dataset": "", "group_name": "daily", "is_active": true, "pipeline_name": "ingest"}}');
INSERT INTO "gss_owned_row" VALUES('pipeline_dependency_group','["daily", "report", ""]','{"dropped": false, "row": {"dataset": "", "group_name": "daily", "is_active": true, "pipeline_name": "report"}}');
INSERT INTO "gss_owned_row" VALUES('pipeline_dependency','["ingest", "prices", "report", "price_total"]','{"dropped": false, "row": {"child_dataset": "price_total", "child_pipeline": "report", "dependency_mode": "hard", "parent_dataset": "prices", "parent_pipeline": "ingest"}}');
CREATE TABLE gss_pipeline (
	pipeline_name TEXT NOT NULL, 
	options_json TEXT, 
	PRIMARY KEY (pipeline_name)
);
CREATE TABLE gss_remote_run (
	launch_id TEXT NOT NULL, 
	pipeline_name TEXT, 
	dataset TEXT, 
	engine TEXT, 
	request_json TEXT, 
	remote_id TEXT, 
	remote_url TEXT, 
	state TEXT, 
	details_json TEXT, 
	launched_ts DATETIME, 
	settled_ts DATETIME, 
	PRIMARY KEY (launch_id)
);
CREATE TABLE gss_step (
	execution_id TEXT NOT NULL, 
	pipeline_name TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	status TEXT, 
	task_run_id TEXT, 
	message TEXT, 
	PRIMARY KEY (execution_id, pipeline_name, dataset)
);
INSERT INTO "gss_step" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','ingest','customers','SUCCESS','5bde9d8c-1333-436e-a5b7-5719d9d3899c',NULL);
INSERT INTO "gss_step" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','ingest','deliveries','SUCCESS','56c6e3a8-280d-4b8f-b3d5-ee5f574cffbf',NULL);
INSERT INTO "gss_step" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','ingest','events','SUCCESS','9cc3f8da-cafb-4a13-a569-869544d86d6c',NULL);
INSERT INTO "gss_step" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','ingest','orders','SUCCESS','563630fa-a705-47e7-9d4a-c3f34fdf7081',NULL);
INSERT INTO "gss_step" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','ingest','prices','SUCCESS','faaaaefb-8138-4132-9a48-e31ff67e218f',NULL);
INSERT INTO "gss_step" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','ingest','regions','SUCCESS','8e99a074-e8cd-40b1-bd00-13b3b1ff2808',NULL);
INSERT INTO "gss_step" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','ingest','stock','SUCCESS','c7982d89-12a3-43a3-aa1b-6adb1f16622d',NULL);
INSERT INTO "gss_step" VALUES('bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','report','price_total','SUCCESS','70f56bb5-4e0f-4892-bb1f-dbb9ba6cf7c6',NULL);
INSERT INTO "gss_step" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','ingest','customers','SUCCESS','fc92f6e7-d88a-4003-8a83-80c67d31b8ec',NULL);
INSERT INTO "gss_step" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','ingest','deliveries','SUCCESS','10c6ec69-42d9-497f-9e36-517319e189c4',NULL);
INSERT INTO "gss_step" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','ingest','events','SUCCESS','0ca21c79-b7ee-4874-8a05-a14fde4f2880',NULL);
INSERT INTO "gss_step" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','ingest','orders','SUCCESS','aa9e85f8-d633-4bc3-b833-1147bdb5fb05',NULL);
INSERT INTO "gss_step" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','ingest','prices','SKIPPED','a7ce42e9-7fa1-4b1a-b55f-937f1a64af91','This file was appended by the last load.');
INSERT INTO "gss_step" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','ingest','regions','SUCCESS','9e70ae6f-2a20-48a6-a117-e6569f1a9737',NULL);
INSERT INTO "gss_step" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','ingest','stock','SUCCESS','d8e14ada-6b73-4b28-a7c2-632c6c44951d',NULL);
INSERT INTO "gss_step" VALUES('4bf76f94-b0bf-4bb7-82ad-5027f70ac429','report','price_total','SKIPPED','16847f3c-009c-4485-a486-abf4f182548b','The query and its inputs are those of the last load.');
INSERT INTO "gss_step" VALUES('30ecdfb6-7802-4c74-b653-6506f8964951','ingest','events','FAILED','5c19e898-d367-401b-8862-4a08e07a0663','The lock on events (ingest) was released by operator@loader: its process was killed');
INSERT INTO "gss_step" VALUES('30ecdfb6-7802-4c74-b653-6506f8964951','ingest','regions','FAILED','bf303ea1-c911-4227-983c-28e5b53901c9','The lock on regions (ingest) was released by operator@loader: its process was killed');
INSERT INTO "gss_step" VALUES('30ecdfb6-7802-4c74-b653-6506f8964951','ingest','stock','FAILED','7c7434c5-9f07-4d55-9034-0fd095f7e674','The lock on stock (ingest) was released by operator@loader: its process was killed');
INSERT INTO "gss_step" VALUES('07f23cca-2406-420f-bc31-5d02d49a9fdb','ingest','customers','PENDING',NULL,NULL);
INSERT INTO "gss_step" VALUES('07f23cca-2406-420f-bc31-5d02d49a9fdb','ingest','deliveries','PENDING',NULL,NULL);
INSERT INTO "gss_step" VALUES('07f23cca-2406-420f-bc31-5d02d49a9fdb','ingest','orders','PENDING',NULL,NULL);
CREATE TABLE gss_task (
	task_run_id TEXT NOT NULL, 
	pipeline_name TEXT, 
	execution_id TEXT, 
	request_json TEXT, 
	input_fingerprint TEXT, 
	recovered_by TEXT, 
	PRIMARY KEY (task_run_id)
);
INSERT INTO "gss_task" VALUES('5bde9d8c-1333-436e-a5b7-5719d9d3899c','ingest','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('56c6e3a8-280d-4b8f-b3d5-ee5f574cffbf','ingest','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('9cc3f8da-cafb-4a13-a569-869544d86d6c','ingest','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('563630fa-a705-47e7-9d4a-c3f34fdf7081','ingest','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('faaaaefb-8138-4132-9a48-e31ff67e218f','ingest','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}','f2c9b2093a9d3e5fb2e1f7dc619f194a56bf73d6cb5756e258ed855f6926ee88',NULL);
INSERT INTO "gss_task" VALUES('8e99a074-e8cd-40b1-bd00-13b3b1ff2808','ingest','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('c7982d89-12a3-43a3-aa1b-6adb1f16622d','ingest','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('70f56bb5-4e0f-4892-bb1f-dbb9ba6cf7c6','report','bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a','{"force": false, "parameters": {}, "snapshot_date": "2025-03-01", "window": null}','a3c1006fe5e24574c3a07f380e7ffec2140b9645ddae58c383326559d29d4073',NULL);
INSERT INTO "gss_task" VALUES('fc92f6e7-d88a-4003-8a83-80c67d31b8ec','ingest','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('10c6ec69-42d9-497f-9e36-517319e189c4','ingest','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('aa9e85f8-d633-4bc3-b833-1147bdb5fb05','ingest','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('0ca21c79-b7ee-4874-8a05-a14fde4f2880','ingest','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('a7ce42e9-7fa1-4b1a-b55f-937f1a64af91','ingest','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}','f2c9b2093a9d3e5fb2e1f7dc619f194a56bf73d6cb5756e258ed855f6926ee88',NULL);
INSERT INTO "gss_task" VALUES('9e70ae6f-2a20-48a6-a117-e6569f1a9737','ingest','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('d8e14ada-6b73-4b28-a7c2-632c6c44951d','ingest','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('16847f3c-009c-4485-a486-abf4f182548b','report','4bf76f94-b0bf-4bb7-82ad-5027f70ac429','{"force": false, "parameters": {}, "snapshot_date": "2025-03-02", "window": null}','a3c1006fe5e24574c3a07f380e7ffec2140b9645ddae58c383326559d29d4073',NULL);
INSERT INTO "gss_task" VALUES('5c19e898-d367-401b-8862-4a08e07a0663','ingest','30ecdfb6-7802-4c74-b653-6506f8964951','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('bf303ea1-c911-4227-983c-28e5b53901c9','ingest','30ecdfb6-7802-4c74-b653-6506f8964951','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('7c7434c5-9f07-4d55-9034-0fd095f7e674','ingest','30ecdfb6-7802-4c74-b653-6506f8964951','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('e545e7d0-2d55-465d-b18f-022f63a957be','ingest','07f23cca-2406-420f-bc31-5d02d49a9fdb','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('04bbbbb7-b3c5-49b6-986a-e3aca50af9d3','ingest','07f23cca-2406-420f-bc31-5d02d49a9fdb','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}',NULL,NULL);
INSERT INTO "gss_task" VALUES('3ac90295-93e6-4b72-b6d6-692cbf68acd6','ingest','07f23cca-2406-420f-bc31-5d02d49a9fdb','{"force": false, "parameters": {}, "snapshot_date": "2025-03-03", "window": null}',NULL,NULL);
CREATE TABLE gss_watermark_change (
	change_id TEXT NOT NULL, 
	pipeline_name TEXT, 
	dataset TEXT, 
	old_value TEXT, 
	new_value TEXT, 
	changed_by TEXT, 
	reason TEXT, 
	changed_ts DATETIME, 
	PRIMARY KEY (change_id)
);
CREATE TABLE lineage (
	run_id TEXT, 
	task_name TEXT, 
	input_table TEXT, 
	output_table TEXT, 
	created_ts DATETIME
);
INSERT INTO "lineage" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','customers','shop.items','bronze.customers','2025-03-01 08:00:07.799407');
INSERT INTO "lineage" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','orders','shop.items','bronze.orders','2025-03-01 08:00:07.851255');
INSERT INTO "lineage" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','events','shop.items','bronze.events','2025-03-01 08:00:08.078248');
INSERT INTO "lineage" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','deliveries','shop.arrivals','bronze.deliveries','2025-03-01 08:00:08.106812');
INSERT INTO "lineage" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','stock','shop.items','bronze.stock','2025-03-01 08:00:09.364917');
INSERT INTO "lineage" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','regions','shop.items','bronze.regions','2025-03-01 08:00:09.557462');
INSERT INTO "lineage" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','prices','prices_v1.csv sha256:c5bbc620e760c4c023e23f2094eae711f1afae3e44a2793b4b7218b17d921abd','bronze.prices','2025-03-01 08:00:09.726861');
INSERT INTO "lineage" VALUES('628f9cf2-9da8-57b8-b2d9-3aad192e7439','price_total','bronze.prices','gold.price_total','2025-03-01 08:00:10.219291');
INSERT INTO "lineage" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','events','shop.items','bronze.events','2025-03-02 09:00:04.486524');
INSERT INTO "lineage" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','deliveries','shop.arrivals','bronze.deliveries','2025-03-02 09:00:04.895484');
INSERT INTO "lineage" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','customers','shop.items','bronze.customers','2025-03-02 09:00:04.982222');
INSERT INTO "lineage" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','orders','shop.items','bronze.orders','2025-03-02 09:00:05.050725');
INSERT INTO "lineage" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','prices','prices_v1.csv sha256:c5bbc620e760c4c023e23f2094eae711f1afae3e44a2793b4b7218b17d921abd',NULL,'2025-03-02 09:00:06.249876');
INSERT INTO "lineage" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','regions','shop.items','bronze.regions','2025-03-02 09:00:07.118804');
INSERT INTO "lineage" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','stock','shop.items','bronze.stock','2025-03-02 09:00:07.305425');
INSERT INTO "lineage" VALUES('7bf7f052-2e5b-54a6-b461-9c86bc183e28','price_total','bronze.prices',NULL,'2025-03-02 09:00:08.023721');
CREATE TABLE pipeline_dependency (
	parent_pipeline TEXT NOT NULL, 
	parent_dataset TEXT NOT NULL, 
	child_pipeline TEXT NOT NULL, 
	child_dataset TEXT NOT NULL, 
	dependency_mode TEXT, 
	freshness_hours INTEGER, 
	PRIMARY KEY (parent_pipeline, parent_dataset, child_pipeline, child_dataset)
);
INSERT INTO "pipeline_dependency" VALUES('ingest','prices','report','price_total','hard',NULL);
CREATE TABLE pipeline_dependency_group (
	group_name TEXT NOT NULL, 
	pipeline_name TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	execution_order INTEGER, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (group_name, pipeline_name, dataset)
);
INSERT INTO "pipeline_dependency_group" VALUES('daily','ingest','',NULL,1,'2025-03-01 07:00:00.860646','2025-03-01 07:00:00.860648');
INSERT INTO "pipeline_dependency_group" VALUES('daily','report','',NULL,1,'2025-03-01 07:00:00.860659','2025-03-01 07:00:00.860661');
CREATE TABLE pipeline_dependency_group_schedule (
	schedule_name TEXT NOT NULL, 
	group_name TEXT, 
	schedule_expr TEXT, 
	timezone TEXT, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (schedule_name)
);
CREATE TABLE pipeline_execution_config (
	pipeline_name TEXT NOT NULL, 
	medallion_layer TEXT, 
	execution_engine TEXT, 
	fabric_group_id TEXT, 
	fabric_pipeline_id TEXT, 
	databricks_workspace TEXT, 
	databricks_path TEXT, 
	execution_workspace_key TEXT, 
	execution_compute_key TEXT, 
	executable_path TEXT, 
	parameters_json TEXT, 
	is_active BOOLEAN, 
	created_ts DATETIME, 
	updated_ts DATETIME, 
	PRIMARY KEY (pipeline_name)
);
INSERT INTO "pipeline_execution_config" VALUES('ingest','bronze','local',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,1,'2025-03-01 07:00:00.860400','2025-03-01 07:00:00.860416');
INSERT INTO "pipeline_execution_config" VALUES('report','gold','local',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"currency": "ARS"}',1,'2025-03-01 07:00:00.860442','2025-03-01 07:00:00.860444');
CREATE TABLE run (
	run_id TEXT NOT NULL, 
	pipeline_name TEXT, 
	git_sha TEXT, 
	triggered_by TEXT, 
	trigger_type TEXT, 
	start_ts DATETIME, 
	end_ts DATETIME, 
	status TEXT, 
	sla_minutes INTEGER, 
	duration_ms BIGINT, 
	spark_app_id TEXT, 
	load_mode TEXT, 
	scope TEXT, 
	date_from TEXT, 
	date_to TEXT, 
	watermark_policy TEXT, 
	runtime_parameters_json TEXT, 
	external_run_id TEXT, 
	external_run_url TEXT, 
	orchestrator_engine TEXT, 
	plan_hash TEXT, 
	PRIMARY KEY (run_id)
);
INSERT INTO "run" VALUES('f66632a5-5c50-5d22-aaa5-2f5b005d972e','ingest','0123456789abcdef0123456789abcdef01234567','operator@loader','manual','2025-03-01 08:00:04.498023','2025-03-01 08:00:09.787752','SUCCESS',NULL,5290,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a',NULL,'dagster','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO "run" VALUES('628f9cf2-9da8-57b8-b2d9-3aad192e7439','report','0123456789abcdef0123456789abcdef01234567','operator@loader','manual','2025-03-01 08:00:09.992871','2025-03-01 08:00:10.220420','SUCCESS',NULL,228,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'bc03c5e2-3fdc-4f30-80e8-573f9f9a8f3a',NULL,'dagster','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO "run" VALUES('7ace0795-8d88-5d13-a843-da3cb1c9dc3b','ingest','0123456789abcdef0123456789abcdef01234567','operator@loader','manual','2025-03-02 09:00:02.493901','2025-03-02 09:00:07.451787','SUCCESS',NULL,4958,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'4bf76f94-b0bf-4bb7-82ad-5027f70ac429',NULL,'dagster','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO "run" VALUES('7bf7f052-2e5b-54a6-b461-9c86bc183e28','report','0123456789abcdef0123456789abcdef01234567','operator@loader','manual','2025-03-02 09:00:06.658406','2025-03-02 09:00:08.050919','SUCCESS',NULL,1393,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'4bf76f94-b0bf-4bb7-82ad-5027f70ac429',NULL,'dagster','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO "run" VALUES('fc5d57fa-1766-59f3-96ec-8feae130a899','ingest','0123456789abcdef0123456789abcdef01234567','operator@loader','manual','2025-03-03 10:00:03.069610','2025-03-03 14:00:00.703182','FAILED',NULL,14397634,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'30ecdfb6-7802-4c74-b653-6506f8964951',NULL,'dagster','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
INSERT INTO "run" VALUES('ea76f954-c61a-56ce-9c08-53bb4577c668','ingest','0123456789abcdef0123456789abcdef01234567','operator@loader','manual','2025-03-03 15:00:02.082428',NULL,'RUNNING',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'07f23cca-2406-420f-bc31-5d02d49a9fdb',NULL,'dagster','36d8aea39167c246abd939011dd204893ce32d201d586b6008b75be7e8864ea4');
CREATE TABLE schema_version (
	version TEXT NOT NULL, 
	applied_ts DATETIME, 
	description TEXT, 
	modified_tables TEXT, 
	PRIMARY KEY (version)
);
INSERT INTO "schema_version" VALUES('gss-assets.1','2025-03-01 06:00:00.828752','The tables of gss-bi-udfs, where missing','bronze_ingestion_config, connection_config, data_quality, dataset_config, dataset_execution_policy, error_log, execution_compute_config, lineage, pipeline_dependency, pipeline_dependency_group, pipeline_dependency_group_schedule, pipeline_execution_config, run, schema_version, task_run, watermark_state, execution_workspace_config');
INSERT INTO "schema_version" VALUES('gss-assets.2','2025-03-01 06:00:00.835004','Contracts, locks, executions and history indexes','gss_connection, gss_pipeline, gss_dataset, gss_owned_row, gss_deployment, gss_asset_key, gss_execution, gss_step, gss_task, gss_lock, gss_lock_history, gss_watermark_change, gss_alert, gss_remote_run');
CREATE TABLE task_run (
	task_run_id TEXT NOT NULL, 
	run_id TEXT, 
	task_name TEXT, 
	dataset TEXT, 
	start_ts DATETIME, 
	end_ts DATETIME, 
	status TEXT, 
	rows_in BIGINT, 
	rows_out BIGINT, 
	rows_inserted BIGINT, 
	rows_updated BIGINT, 
	rows_deleted BIGINT, 
	target_rows_total BIGINT, 
	duration_ms BIGINT, 
	watermark_in TEXT, 
	watermark_out TEXT, 
	decision TEXT, 
	skip_reason TEXT, 
	reused_run_id TEXT, 
	reused_task_run_id TEXT, 
	load_mode TEXT, 
	scope TEXT, 
	date_from TEXT, 
	date_to TEXT, 
	runtime_parameters_json TEXT, 
	external_task_run_id TEXT, 
	task_key TEXT, 
	medallion_layer TEXT, 
	execution_engine TEXT, 
	notebook_path TEXT, 
	PRIMARY KEY (task_run_id)
);
INSERT INTO "task_run" VALUES('5bde9d8c-1333-436e-a5b7-5719d9d3899c','f66632a5-5c50-5d22-aaa5-2f5b005d972e','customers','customers','2025-03-01 08:00:04.497944','2025-03-01 08:00:07.797856','SUCCESS',3,2,2,0,0,2,3300,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('56c6e3a8-280d-4b8f-b3d5-ee5f574cffbf','f66632a5-5c50-5d22-aaa5-2f5b005d972e','deliveries','deliveries','2025-03-01 08:00:04.566203','2025-03-01 08:00:08.106025','SUCCESS',3,2,2,0,0,2,3540,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('9cc3f8da-cafb-4a13-a569-869544d86d6c','f66632a5-5c50-5d22-aaa5-2f5b005d972e','events','events','2025-03-01 08:00:04.624343','2025-03-01 08:00:08.077797','SUCCESS',3,2,2,0,0,2,3453,NULL,'13','PROCESS',NULL,NULL,NULL,'incremental',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('563630fa-a705-47e7-9d4a-c3f34fdf7081','f66632a5-5c50-5d22-aaa5-2f5b005d972e','orders','orders','2025-03-01 08:00:04.710591','2025-03-01 08:00:07.840597','SUCCESS',3,2,2,0,0,2,3130,NULL,'2025-03-01T02:05:00','PROCESS',NULL,NULL,NULL,'incremental',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('faaaaefb-8138-4132-9a48-e31ff67e218f','f66632a5-5c50-5d22-aaa5-2f5b005d972e','prices','prices','2025-03-01 08:00:08.663759','2025-03-01 08:00:09.689146','SUCCESS',2,2,2,0,0,2,1025,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('8e99a074-e8cd-40b1-bd00-13b3b1ff2808','f66632a5-5c50-5d22-aaa5-2f5b005d972e','regions','regions','2025-03-01 08:00:08.742039','2025-03-01 08:00:09.556648','SUCCESS',3,2,2,0,0,2,815,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('c7982d89-12a3-43a3-aa1b-6adb1f16622d','f66632a5-5c50-5d22-aaa5-2f5b005d972e','stock','stock','2025-03-01 08:00:08.831116','2025-03-01 08:00:09.364269','SUCCESS',3,2,2,0,0,2,533,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('70f56bb5-4e0f-4892-bb1f-dbb9ba6cf7c6','628f9cf2-9da8-57b8-b2d9-3aad192e7439','price_total','price_total','2025-03-01 08:00:09.992805','2025-03-01 08:00:10.218828','SUCCESS',1,1,1,0,0,1,226,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'gold','local',NULL);
INSERT INTO "task_run" VALUES('fc92f6e7-d88a-4003-8a83-80c67d31b8ec','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','customers','customers','2025-03-02 09:00:02.493807','2025-03-02 09:00:04.975733','SUCCESS',6,4,3,1,0,5,2482,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('10c6ec69-42d9-497f-9e36-517319e189c4','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','deliveries','deliveries','2025-03-02 09:00:02.547099','2025-03-02 09:00:04.872344','SUCCESS',3,2,2,0,0,4,2325,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('aa9e85f8-d633-4bc3-b833-1147bdb5fb05','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','orders','orders','2025-03-02 09:00:02.628541','2025-03-02 09:00:05.049726','SUCCESS',6,3,2,1,0,4,2421,'2025-03-01T02:05:00','2025-03-02T02:05:00','PROCESS',NULL,NULL,NULL,'incremental',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('0ca21c79-b7ee-4874-8a05-a14fde4f2880','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','events','events','2025-03-02 09:00:02.831453','2025-03-02 09:00:04.476236','SUCCESS',3,2,2,0,0,4,1645,'13','23','PROCESS',NULL,NULL,NULL,'incremental',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('a7ce42e9-7fa1-4b1a-b55f-937f1a64af91','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','prices','prices','2025-03-02 09:00:05.247734','2025-03-02 09:00:06.223601','SKIPPED',NULL,NULL,NULL,NULL,NULL,NULL,976,NULL,NULL,'SKIP_UNCHANGED','This file was appended by the last load.','f66632a5-5c50-5d22-aaa5-2f5b005d972e','faaaaefb-8138-4132-9a48-e31ff67e218f','full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('9e70ae6f-2a20-48a6-a117-e6569f1a9737','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','regions','regions','2025-03-02 09:00:05.874707','2025-03-02 09:00:07.118188','SUCCESS',6,4,4,0,2,4,1243,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('d8e14ada-6b73-4b28-a7c2-632c6c44951d','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','stock','stock','2025-03-02 09:00:06.054292','2025-03-02 09:00:07.299301','SUCCESS',6,4,4,0,0,6,1245,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('16847f3c-009c-4485-a486-abf4f182548b','7bf7f052-2e5b-54a6-b461-9c86bc183e28','price_total','price_total','2025-03-02 09:00:06.658315','2025-03-02 09:00:08.022912','SKIPPED',NULL,NULL,NULL,NULL,NULL,NULL,1365,NULL,NULL,'SKIP_UNCHANGED','The query and its inputs are those of the last load.','628f9cf2-9da8-57b8-b2d9-3aad192e7439','70f56bb5-4e0f-4892-bb1f-dbb9ba6cf7c6','full',NULL,NULL,NULL,NULL,NULL,NULL,'gold','local',NULL);
INSERT INTO "task_run" VALUES('5c19e898-d367-401b-8862-4a08e07a0663','fc5d57fa-1766-59f3-96ec-8feae130a899','events','events','2025-03-03 10:00:03.069533','2025-03-03 12:00:00.669364','FAILED',NULL,NULL,NULL,NULL,NULL,NULL,7197600,NULL,NULL,'PROCESS',NULL,NULL,NULL,'incremental',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('bf303ea1-c911-4227-983c-28e5b53901c9','fc5d57fa-1766-59f3-96ec-8feae130a899','regions','regions','2025-03-03 10:00:03.164143','2025-03-03 13:00:00.581831','FAILED',NULL,NULL,NULL,NULL,NULL,NULL,10797418,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('7c7434c5-9f07-4d55-9034-0fd095f7e674','fc5d57fa-1766-59f3-96ec-8feae130a899','stock','stock','2025-03-03 10:00:03.238665','2025-03-03 14:00:00.697120','FAILED',NULL,NULL,NULL,NULL,NULL,NULL,14397458,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('e545e7d0-2d55-465d-b18f-022f63a957be','ea76f954-c61a-56ce-9c08-53bb4577c668','customers','customers','2025-03-03 15:00:02.082386',NULL,'RUNNING',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('04bbbbb7-b3c5-49b6-986a-e3aca50af9d3','ea76f954-c61a-56ce-9c08-53bb4577c668','deliveries','deliveries','2025-03-03 15:00:02.090324',NULL,'RUNNING',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'PROCESS',NULL,NULL,NULL,'full',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
INSERT INTO "task_run" VALUES('3ac90295-93e6-4b72-b6d6-692cbf68acd6','ea76f954-c61a-56ce-9c08-53bb4577c668','orders','orders','2025-03-03 15:00:02.348330',NULL,'RUNNING',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'PROCESS',NULL,NULL,NULL,'incremental',NULL,NULL,NULL,NULL,NULL,NULL,'bronze','local',NULL);
CREATE TABLE watermark_state (
	pipeline_name TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	last_watermark TEXT, 
	watermark_column TEXT, 
	watermark_type TEXT, 
	last_run_id TEXT, 
	updated_ts DATETIME, 
	PRIMARY KEY (pipeline_name, dataset)
);
INSERT INTO "watermark_state" VALUES('ingest','orders','2025-03-02T02:05:00','changed_at','timestamp','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','2025-03-02 09:00:05.046591');
INSERT INTO "watermark_state" VALUES('ingest','events','23','id','long','7ace0795-8d88-5d13-a843-da3cb1c9dc3b','2025-03-02 09:00:04.463142');
CREATE INDEX gss_task_run_by_dataset ON task_run (dataset, coalesce(end_ts, start_ts));
CREATE INDEX gss_task_run_by_moment ON task_run (coalesce(end_ts, start_ts));
CREATE INDEX gss_task_run_by_run ON task_run (run_id);
CREATE INDEX gss_task_run_running ON task_run (dataset) WHERE status = 'RUNNING';
CREATE INDEX gss_run_by_pipeline ON run (pipeline_name, coalesce(end_ts, start_ts));
CREATE INDEX gss_error_log_by_run ON error_log (run_id);
CREATE INDEX gss_remote_run_by_node ON gss_remote_run (dataset, pipeline_name);
COMMIT;
