"""Builds an Estate from configuration rows. A bad row marks its own nodes, and raises nothing."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace

from gss_assets.errors import InputError
from gss_assets.metadata import additions, tables
from gss_assets.metadata.configuration import Configuration
from gss_assets.metadata.rows import Row, node_of
from gss_assets.metadata.stored_specs import join_load, json_object, json_value, parse_spec
from gss_assets.model.calendar import CALENDAR, Calendar
from gss_assets.model.clock import zone_named
from gss_assets.model.cron import parse_cron
from gss_assets.model.dataset_options import DatasetOptions
from gss_assets.model.estate import Edge, Estate, Node, Policy, Schedule, Target
from gss_assets.model.load import Connection, LoadSpec, SqlSource
from gss_assets.model.names import LAYERS, NodeKey
from gss_assets.model.pipeline import (
    LAKE_ENGINES,
    REMOTE_ENGINES,
    Compute,
    FabricConnection,
    Ingestion,
    Pipeline,
    PipelineOptions,
    Workspace,
)
from gss_assets.model.watermark import WatermarkSpec
from gss_assets.planning.graph import describe_cycle, find_cycles


def build_estate(configuration: Configuration) -> Estate:
    of = configuration.of
    options = {row["pipeline_name"]: row.get("options_json") for row in of(additions.pipeline)}
    groups = defaultdict(list)
    for row in of(tables.pipeline_dependency_group):
        groups[row["group_name"]].append(Target(node_of(row), row.get("execution_order"), _is_active(row)))
    connections, connection_problems = _build_connections(of(additions.connection))
    estate = Estate(
        edges=tuple(map(_build_edge, of(tables.pipeline_dependency))),
        pipelines={
            row["pipeline_name"]: _build_pipeline(row, options.get(row["pipeline_name"]))
            for row in of(tables.pipeline_execution_config)
        },
        policies={row["dataset"]: _build_policy(row) for row in of(tables.dataset_execution_policy)},
        groups={name: tuple(targets) for name, targets in groups.items()},
        schedules=tuple(_build_schedule(row, configuration) for row in of(tables.pipeline_dependency_group_schedule)),
        connections=connections,
        fabric_connections={
            row["connection_key"]: _build_fabric_connection(row) for row in of(tables.connection_config)
        },
        ingestions={row["dataset"]: _build_ingestion(row) for row in of(tables.bronze_ingestion_config)},
        workspaces={row["workspace_key"]: _build_workspace(row) for row in of(tables.execution_workspace_config)},
        computes={row["compute_key"]: _build_compute(row) for row in of(tables.execution_compute_config)},
        calendar=_build_calendar(of(additions.setting)),
    )
    columns = {node_of(row): row for row in of(tables.dataset_config)}
    specs = {node_of(row): row for row in of(additions.dataset)}
    nodes = {
        key: _build_node(estate, key, columns.get(key, {}), specs.get(key, {}), connection_problems)
        for key in _node_keys(estate, {*columns, *specs})
    }
    estate = replace(estate, nodes=nodes)
    for key, problem in _graph_problems(estate).items():
        nodes[key] = replace(nodes[key], problem=nodes[key].problem or problem)
    return estate


def _build_calendar(settings: list[Row]) -> Calendar | None:
    """None also for a row that was spoilt by hand, which the audit reports."""
    for row in settings:
        if row["name"] == CALENDAR:
            with suppress(InputError):
                return parse_spec(Calendar, json_object(row.get("value_json"), "value_json"), "The calendar")
    return None


def _is_active(row: Row) -> bool:
    return row.get("is_active") is not False


def _folded(value: str | None) -> str | None:
    return (value or "").strip().lower() or None


def _node_keys(estate: Estate, configured: set[NodeKey]) -> list[NodeKey]:
    named = configured | {end for edge in estate.edges for end in (edge.parent, edge.child)}
    named |= {target.node for targets in estate.groups.values() for target in targets}
    with_datasets = {key.pipeline for key in named if key.dataset}
    # A pipeline that is only ever named whole is a node itself.
    return sorted(key for key in named if key.dataset or key.pipeline not in with_datasets)


def _build_node(estate: Estate, key: NodeKey, columns: Row, spec: Row, connection_problems: Mapping[str, str]) -> Node:
    pipeline = estate.pipelines.get(key.pipeline) or Pipeline(
        key.pipeline, problem=f"Pipeline {key.pipeline!r} has no row in pipeline_execution_config. Add one."
    )
    in_lake = pipeline.engine in LAKE_ENGINES
    ingestion = estate.ingestion_of(key)
    load = watermark = None
    problem = pipeline.problem or _policy_problem(estate.policies.get(key.dataset))
    try:
        if in_lake:
            load = _build_load(estate, columns, spec, connection_problems)
            watermark = load.watermark
        elif columns.get("watermark_column") and columns.get("watermark_type"):
            plain = {"column": columns["watermark_column"], "type": columns["watermark_type"]}
            watermark = parse_spec(WatermarkSpec, plain, "Its row in dataset_config")
    except InputError as error:
        # A notebook's own watermark settings are that notebook's business.
        if in_lake or (ingestion and ingestion.is_cdc):
            problem = problem or str(error)
    try:
        options = parse_spec(
            DatasetOptions, json_object(spec.get("options_json"), "options_json"), "Its row in gss_dataset"
        )
    except InputError as error:
        options, problem = DatasetOptions(), problem or str(error)
    return Node(
        key,
        layer=pipeline.layer,
        engine=pipeline.engine,
        load=load,
        watermark=watermark,
        source_table=columns.get("source_table"),
        target_table=columns.get("target_table"),
        description=spec.get("description"),
        active=pipeline.active and _is_active(spec) and (ingestion is None or ingestion.is_active),
        problem=problem,
        owners=options.owners,
        tags=options.tags,
        columns={name: note.description for name, note in options.columns.items()},
        automation=options.automation,
    )


def _build_load(estate: Estate, columns: Row, spec: Row, connection_problems: Mapping[str, str]) -> LoadSpec:
    if not spec:
        raise InputError("It has no row in gss_dataset, so nothing says what to load. Describe it in a contract.")
    load = parse_spec(LoadSpec, join_load(columns, spec.get("spec_json")), "Its row in gss_dataset or dataset_config")
    if isinstance(load.source, SqlSource) and (name := load.source.connection) not in estate.connections:
        raise InputError(connection_problems.get(name, f"Connection {name!r} is missing or inactive. Declare it."))
    return load


def _policy_problem(policy: Policy | None) -> str | None:
    try:
        if policy and policy.active and policy.schedule:
            parse_cron(policy.schedule)
            zone_named(policy.timezone)
    except InputError as error:
        return f"Its row in dataset_execution_policy is not valid: {error}"
    return None


def _graph_problems(estate: Estate) -> dict[NodeKey, str]:
    problems = {
        child: f"Its dependency on {edge.parent} has mode {edge.mode!r}. Set it to hard or soft."
        for edge in estate.edges
        if edge.mode not in ("hard", "soft")
        for child in estate.members(edge.child)
    }
    for cycle in find_cycles(estate.parents):
        problem = f"It is part of a cycle: {describe_cycle(cycle.path)}. Remove one of those dependencies."
        problems |= dict.fromkeys(cycle.members, problem)
    return problems


def _build_pipeline(row: Row, options_json: str | None) -> Pipeline:
    name = row["pipeline_name"]
    layer, engine = _folded(row.get("medallion_layer")), _folded(row.get("execution_engine"))
    pipeline = Pipeline(
        name,
        layer=layer if layer in LAYERS else None,
        engine=engine,
        fabric_group_id=row.get("fabric_group_id"),
        fabric_pipeline_id=row.get("fabric_pipeline_id"),
        databricks_workspace=row.get("databricks_workspace"),
        databricks_path=row.get("databricks_path"),
        workspace_key=row.get("execution_workspace_key"),
        compute_key=row.get("execution_compute_key"),
        executable_path=row.get("executable_path"),
        active=_is_active(row),
    )
    try:
        if engine not in (engines := (*LAKE_ENGINES, *REMOTE_ENGINES)):
            raise InputError(f"execution_engine is {engine!r}. Use one of: {', '.join(engines)}.")
        if layer not in (None, *LAYERS):
            raise InputError(f"medallion_layer is {layer!r}. Use one of: {', '.join(LAYERS)}.")
        return replace(
            pipeline,
            parameters=json_object(row.get("parameters_json"), "parameters_json"),
            options=parse_spec(PipelineOptions, json_object(options_json, "options_json"), "its row in gss_pipeline"),
        )
    except InputError as error:
        return replace(pipeline, problem=f"Pipeline {name!r}: {error}")


def _build_connections(rows: list[Row]) -> tuple[dict[str, Connection], dict[str, str]]:
    connections, problems = {}, {}
    for row in filter(_is_active, rows):
        name = row["connection_key"]
        try:
            plain = json_object(row.get("spec_json"), "gss_connection.spec_json")
            connections[name] = parse_spec(Connection, plain, f"Connection {name!r}")
        except InputError as error:
            problems[name] = str(error)
    return connections, problems


def _build_edge(row: Row) -> Edge:
    return Edge(
        NodeKey(row["parent_pipeline"], row["parent_dataset"]),
        NodeKey(row["child_pipeline"], row["child_dataset"]),
        _folded(row.get("dependency_mode")) or "hard",
        row.get("freshness_hours"),
    )


def _build_policy(row: Row) -> Policy:
    return Policy(
        row["dataset"],
        min_interval_minutes=row.get("min_interval_minutes"),
        schedule=(row.get("schedule_expr") or "").strip() or None,
        timezone=row.get("timezone"),
        skip_if_fresh=row.get("skip_if_fresh") is not False,
        active=_is_active(row),
    )


def _build_schedule(row: Row, configuration: Configuration) -> Schedule:
    name = row["schedule_name"]
    group, cron = row.get("group_name") or "", row.get("schedule_expr") or ""
    return Schedule(name, group, cron, row.get("timezone"), _is_active(row), name in configuration.owned_schedules)


def _build_fabric_connection(row: Row) -> FabricConnection:
    key = row["connection_key"]
    return FabricConnection(key, row.get("fabric_connection_id"), row.get("connection_type"), _is_active(row))


def _build_ingestion(row: Row) -> Ingestion:
    return Ingestion(**{field.name: row[field.name] for field in fields(Ingestion) if row.get(field.name) is not None})


def _build_workspace(row: Row) -> Workspace:
    return Workspace(
        row["workspace_key"],
        engine=_folded(row.get("execution_engine")),
        url=row.get("workspace_url"),
        workspace_id=row.get("fabric_workspace_id"),
        tenant_id=row.get("azure_tenant_id"),
        client_id=row.get("azure_client_id"),
        secret_scope=row.get("client_secret_scope"),
        secret_key=row.get("client_secret_key"),
        active=_is_active(row),
    )


def _build_compute(row: Row) -> Compute:
    compute = Compute(
        row["compute_key"],
        type=_folded(row.get("compute_type")),
        existing_cluster_id=row.get("existing_cluster_id"),
        policy_id=row.get("policy_id"),
        timeout_seconds=row.get("timeout_seconds"),
        max_retries=row.get("max_retries"),
        min_retry_interval_millis=row.get("min_retry_interval_millis"),
        active=_is_active(row),
    )
    try:
        libraries = json_value(row.get("libraries_json"), "libraries_json") or []
        if not isinstance(libraries, list):
            raise InputError("libraries_json must hold a JSON list. Correct that row.")
        cluster_spec = json_object(row.get("cluster_spec_json"), "cluster_spec_json") or None
        return replace(compute, cluster_spec=cluster_spec, libraries=tuple(libraries))
    except InputError as error:
        return replace(compute, problem=f"Compute {compute.key!r}: {error}")
