import pytest

from gss_assets_tests.support.commands import gss
from gss_assets_tests.support.estates import problems_of, write_yaml
from gss_assets_tests.support.sample_contracts import CLOUD, SHOP, varied, with_dataset

POLICY = "policy: {min_interval_minutes: 60}"
FIX = "parquet_date_fix: {columns: [born], %s}"


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("connections:", "conections: {}\nconnections:", 2, "Unknown key 'conections'. Did you mean 'connections'"),
        ("target: gold.sales", "tagret: gold.sales", 21, "Unknown key 'tagret'. Did you mean 'target'"),
        ("table: regions", "table: regions, partitons: 2", 16, "Did you mean 'partitions'?"),
        ("max_retries", "max_retrys", 6, "Did you mean 'max_retries'?"),
        ("timezone: A", "timzone: A", 28, "Did you mean 'timezone'?"),
        (POLICY, "enabeld: false", 18, "Unknown key 'enabeld'. Did you mean 'enabled'?"),
        (POLICY, "enable: no", 18, "Unknown key 'enable'. Did you mean 'enabled'?"),
        (POLICY, "parquet_date_fix: {columns: [a], cutoff_date: 0}", 18, "is not a cutoff_date"),
        (POLICY, "parquet_date_fix: {columns: [a], cutoff_date: 01/01/1900}", 18, 'such as "1900-01-01"'),
        (POLICY, "parquet_date_fix: {enabled: true}", 18, "`columns`"),
        (POLICY, "zzz: 1", 18, "The keys here are: pipeline, "),
        (POLICY, "merge_keys: [id]", 18, "It is for datasets of a fabric or databricks pipeline."),
        (POLICY, "target: bronze.again", 18, "Duplicate key 'target': it is on line 17 too."),
        ("    target: gold.sales\n", "", 19, "`target` is missing."),
        ("dataset: regions", "dataset: orders", 14, "Duplicate: orders (load) is declared at"),
        ("mode: merge", "mode: marge", 13, "Did you mean 'merge'?"),
        ("keys: [id]", "keys: id", 13, "`keys` must be a list"),
        ("keys: [id]", "keys: ['a,b']", 13, "cannot hold a comma"),
        ("mode: merge, keys: [id]", "mode: snapshot", 8, "would keep only the newest increment"),
        ("minutes: 60", "minutes: -1", 18, "must be greater than or equal to 0"),
        ("minutes: 60", "minutes: 99999999999", 18, "must be less than or equal to 2147483647"),
        ("target: gold.sales", "target: ../sales", 21, "is not a lake table name"),
        ("0 0 6 * * ?", "0 6 * * *", 28, "0 6 * * *"),
        ("Argentina/Cordoba", "Kordoba", 28, "is not a time zone"),
        ('"1.1"', '"1.10"', 1, "too new for this gss-assets. Upgrade it"),
        ('"1.1"', "one", 1, "is not known"),
        ("connection: shop, table: regions", "connection: shp, table: regions", 16, "Did you mean 'shop'?"),
        ("pipeline: load\n    dataset: regions", "pipeline: lod\n    dataset: regions", 14, "Unknown pipeline 'lod'"),
        (
            "FROM bronze.orders",
            "FROM bronze.ordres",
            22,
            "no dataset writes bronze.ordres. Did you mean 'bronze.orders'",
        ),
        ("FROM bronze.orders", "FROM orders", 22, "has no schema. Write schema.table. Did you mean 'bronze.orders'"),
        (POLICY, "checks: [{sql: id > 0}, {sql: id >}]", 18, "This condition cannot be parsed"),
        ("url_env: SHOP_URL", "url_env: U}\n  shop: {type: sqlite, url_env: U", 4, "Duplicate key 'shop'"),
        ("minutes: 60", "minutes: true", 18, "true is a switch"),
        ("dataset: regions", "dataset: ''", 15, "`dataset` is empty"),
        ("dataset: regions", "dataset: 'regions '", 14, "has a space at one end"),
        ("connection: shop, table: regions", "table: regions", 16, "A source needs one of the keys"),
        ("FROM bronze.orders", "FROM (bronze.orders", 22, "cannot be parsed"),
        (POLICY, "depends_on: [{pipeline: load, dataset: ordes}]", 18, "Unknown parent ordes (load). Did you mean"),
        (POLICY, "depends_on: [{pipeline: model, dataset: orders}]", 18, "the one in pipeline 'load'?"),
        (POLICY, "depends_on: [{pipeline: other}]", 18, "Unknown pipeline 'other'"),
        ("dataset: sales}", "dataset: sale}", 26, "Unknown target sale (model)"),
        ("      - {pipeline: model, dataset: sales}", "      []", 24, "has a schedule but nothing to run"),
        ("target: bronze.regions", "target: Bronze.ORDERS", 17, "write the same table, bronze.orders"),
        ("target: bronze.regions", "target: bronze.orders.old", 17, "inside the folder of bronze.orders"),
        ("engine: local}", "engine: lokal}", 5, "Did you mean 'local'?"),
        ("type: sqlite", "type: oracle", 3, "'sqlserver', 'mysql' or 'sqlalchemy'"),
    ],
)
def test_one_fault_gives_one_error_with_its_line_and_remedy(tmp_path, old, new, line, words):
    (problem,) = problems_of(tmp_path, varied(SHOP, old, new))
    assert problem.startswith(f"estate.yml:{line}: ")
    assert words in problem


@pytest.mark.parametrize(
    ("old", "new", "fix"),
    [
        (POLICY, FIX % "action: NULL", 'action: "NULL"'),
        (POLICY, FIX % "action: null", 'action: "NULL"'),
        (POLICY, "description: NULL", 'description: "NULL"'),
        ("dataset: regions", "dataset: no", 'dataset: "no"'),
        ("dataset: regions", "dataset: 2026", 'dataset: "2026"'),
        ("table: regions", "table: 2026-04-01", 'table: "2026-04-01"'),
        ('cron: "0 0 6 * * ?"', "cron: 6:00", 'cron: "6:00"'),
        ("minutes: 60", "minutes: 1:00", 'min_interval_minutes: "1:00"'),
        ("minutes: 60", "minutes: 060", "the number 48"),
        (POLICY, "checks: [{accepted_values: {column: c, values: [SE, NO]}}]", 'as false, not as text. Quote it: "NO"'),
        ("retry: {max_retries: 2}", "parameters: {day: 2026-04-01}", 'day: "2026-04-01"'),
        ("retry: {max_retries: 2}", "parameters: {period: 2026.10}", 'period: "2026.10"'),
        ("retry: {max_retries: 2}", "parameters: {enabled: no}", 'enabled: "no"'),
        ("retry: {max_retries: 2}", "parameters: {at: 06:00}", 'at: "06:00"'),
        ("retry: {max_retries: 2}", "parameters: {account: 0089}", None),
        (POLICY, "enabled: no", None),
        (POLICY, FIX % "cutoff_date: 1900-01-01", None),
        ('"1.1"', "1.1", None),
    ],
)
def test_yaml_traps_show_the_fix_unless_they_can_mean_only_one_thing(tmp_path, old, new, fix):
    text = varied(SHOP, old, new)
    if fix is None:
        assert "valid" in gss("validate", write_yaml(tmp_path, text)).stdout
    else:
        (problem,) = problems_of(tmp_path, text)
        assert fix in problem


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("workspace_key: dbx", "workspace_key: dbz", "Unknown workspace 'dbz'. Did you mean 'dbx'?"),
        ("compute_key: small", "compute_key: big", "Unknown compute 'big'"),
        ("sink_connection_key: lake", "sink_connection_key: pond", "Unknown fabric connection 'pond'"),
        ("    watermark: {column: changed, type: timestamp}\n", "", "needs a watermark_column"),
        ("type: timestamp", "type: moment", "is not a watermark type"),
        ("    dataset: claims\n", "    dataset: claims\n    sql: SELECT 1\n", "It needs a local or spark pipeline"),
        (
            "    dataset: claims\n",
            "    dataset: claims\n    ingestion: {source_query: x}\n",
            "Move it to a bronze dataset",
        ),
    ],
)
def test_remote_estates_are_checked_too(tmp_path, old, new, words):
    (problem,) = problems_of(tmp_path, varied(CLOUD, old, new))
    assert words in problem


def test_every_problem_of_every_file_comes_at_once_in_reading_order(tmp_path):
    text = varied(SHOP, POLICY, "polcy: {}\n    depends_on: [{pipeline: load, dataset: ghost}]")
    text = varied(
        text, "    target: bronze.orders\n", "    target: bronze.orders\n    depends_on: [{pipeline: model}]\n"
    )
    write_yaml(tmp_path / "more", 'template_version: "2.0"\npipelines:\n  load: {engine: local}\n', "b.yaml")
    problems = problems_of(tmp_path, varied(text, "0 0 6", "0 0 25"))
    places = ["estate.yml:13", "estate.yml:19", "estate.yml:20", "estate.yml:30", "more/b.yaml:1", "more/b.yaml:3"]
    assert [problem.partition(": ")[0] for problem in problems] == places
    assert "cycle: orders (load) -> sales (model) -> orders (load)" in problems[0]


def test_a_date_fix_needs_version_1_1_and_older_contracts_still_load(tmp_path):
    older = varied(SHOP, '"1.1"', '"1.0"')
    assert "3 datasets" in gss("validate", write_yaml(tmp_path, older)).stdout
    (problem,) = problems_of(tmp_path, varied(older, POLICY, FIX % 'action: "NULL"'))
    assert problem.startswith("estate.yml:18: `parquet_date_fix` needs template_version 1.1")


@pytest.mark.parametrize(("cutoff", "warns"), [("1900-01-01", False), ("spark", False), ("2000-01-01", True)])
def test_a_cutoff_after_1900_warns(tmp_path, cutoff, warns):
    result = gss("validate", write_yaml(tmp_path, varied(SHOP, POLICY, FIX % f'cutoff_date: "{cutoff}"')))
    assert ("estate.yml:18: cutoff_date" in result.stderr and "DATE-FIX-01" in result.stderr) == warns


def test_namesakes_share_a_policy_so_theirs_must_agree(tmp_path):
    namesake = "{pipeline: model, dataset: regions, target: gold.regions, sql: SELECT 1%s}"
    (problem,) = problems_of(tmp_path, with_dataset(SHOP, namesake % ", policy: {min_interval_minutes: 5}"))
    assert "One policy serves every dataset called 'regions'" in problem
    assert (
        "governs regions (model) too" in gss("validate", write_yaml(tmp_path, with_dataset(SHOP, namesake % ""))).stderr
    )
    assert not gss("validate", write_yaml(tmp_path, with_dataset(SHOP, namesake % f", {POLICY}"))).stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("url_env: SHOP_URL", "url_env: 'postgresql://bi:hunter22@db/shop'"),
        ("url_env: SHOP_URL", "url_env: hunter22!"),
        ("url_env: SHOP_URL", "url_env: SHOP_URL, password: hunter22"),
        ("url_env: SHOP_URL", "url_env: SHOP_URL, url: 'postgresql://bi:hunter22@db/shop'"),
        ("retry: {max_retries: 2}", "parameters: {api_token: hunter22}"),
        ("retry: {max_retries: 2}", "parameters: {jdbc: 'Server=x;Password=hunter22'}"),
        ("target: gold.sales", "target: 'https://bi:hunter22@lake/x'"),
        ("url_env: SHOP_URL", "url_env: 'hunter22"),
    ],
)
def test_a_secret_is_refused_without_being_repeated(tmp_path, old, new):
    (problem,) = problems_of(tmp_path, varied(SHOP, old, new), "apply")
    assert "hunter22" not in problem


def test_a_secrets_name_and_ordinary_prose_are_not_secrets(tmp_path):
    text = varied(SHOP, "retry: {max_retries: 2}", "parameters: {token: '{{secrets/bi/token}}'}")
    result = gss("validate", write_yaml(tmp_path, varied(text, POLICY, "description: Bearer certificates")))
    assert "valid" in result.stdout


def test_a_word_is_not_a_secret_because_some_password_spells_it(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    text = varied(varied(SHOP, "sqlite", "postgresql"), "FROM bronze.orders", "FROM bronze.orders o WHERE o.pwd=o.id")
    assert "valid" in gss("validate", write_yaml(tmp_path, text)).stdout


def test_validation_opens_no_metadata(tmp_path, home):
    gss("validate", write_yaml(tmp_path / "contracts", SHOP))
    assert not home.exists()


def multiplying(level):
    return "a0: &a0 {k: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {level.replace('X', f'*a{n}')}\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (multiplying("{<<: [X, X, X]}"), "multiply without end"),
        (multiplying("[X, X, X]"), "multiply without end"),
        ("- " * 200_000, "levels deep"),
    ],
    ids=["merges", "lists", "nesting"],
)
def test_a_small_file_that_would_take_huge_work_is_refused(tmp_path, text, said):
    (problem,) = problems_of(tmp_path, text)
    assert said in problem


@pytest.mark.parametrize(
    "keys",
    [f"sql: SELECT 1, target: gold.{'ñ' * 128}", f"source: {{file: {'x' * 256}}}, target: gold.t"],
    ids=["target", "folder"],
)
def test_a_name_too_long_for_a_folder_is_refused(tmp_path, keys):
    text = f"pipelines: {{p: {{layer: gold, engine: local}}}}\ndatasets: [{{pipeline: p, dataset: d, {keys}}}]"
    (problem,) = problems_of(tmp_path, text)
    assert "256 bytes long" in problem
