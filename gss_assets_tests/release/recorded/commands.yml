# Recorded from 3ca7a32 by surface.py.
gss: ['*', --version (flag)=None]
gss demo: ['*']
gss ui: ['*', --port (one)=3000]
gss new: [argument 1 (one), '*']
gss init: ['*']
gss copy-metadata: ['*', --catalog (one), --schema (one)='metadata', --on-conflict (one)='fail', --on-conflict takes=fail,
  --on-conflict takes=keep, --on-conflict takes=replace, --dry-run (flag)=None]
gss validate: [argument 1 (one), '*', --metadata (flag)=None]
gss diff: [argument 1 (one), '*']
gss apply: [argument 1 (one), '*', --adopt (flag)=None, --replace-all (flag)=None, --commit (one)=None]
gss export: [argument 1 (one), '*', --overwrite (flag)=None]
gss plan: [argument 1 (one), '*', --json (flag)=None, --medallion (flag)=None]
gss run: [argument 1 (one), '*', --only (many)=None, --pipeline (one)=None, --snapshot-date (one)=None, --force (flag)=None,
  --failed (flag)=None, --param (many)=None, --from (one)=None, --to (one)=None, --scope (one)=None, --scope takes=onpremise_to_bronze,
  --scope takes=onpremise_to_silver, --scope takes=onpremise_to_gold, --scope takes=bronze_to_silver, --scope takes=bronze_to_gold,
  --scope takes=silver_to_gold, --dry-run (flag)=None]
gss status: ['*', --json (flag)=None]
gss why: [argument 1 (one), '*', --pipeline (one)=None]
gss query: [argument 1 (one), '*', --csv (flag)=None]
gss read: [argument 1 (one), '*', --schema (one)=None, --locale (one)=None, --sheet (one)=None, --format (one)=None, --format
    takes=excel, --format takes=xlsx, --format takes=xlsm, --format takes=xls, --format takes=csv, --format takes=tsv,
  --format takes=txt, --format takes=tab, --format takes=delimited, --format takes=parquet, --infer-types (flag)=True,
  --no-infer-types (flag)=True, --null-values (many)=None, --header (flag)=True, --no-header (flag)=True, --header-row
    (one)=None, --header-rows (one)=None, --skip-rows (one)=None, --skip-footer (one)=None, --totals (one)=None, --totals
    takes=drop, --totals takes=keep, --merged (one)=None, --merged takes=repeat, --merged takes=first, --delimiter (one)=None,
  --encoding (one)=None, --quote (one)=None, --escape (one)=None, --ragged (flag)=None, --types (flag)=None]
gss locks: ['*']
gss locks list: ['*', --json (flag)=None]
gss locks release: [argument 1 (one), '*', --pipeline (one)=None, --run-id (one), --reason (one)]
gss remote: ['*']
gss remote attach: [argument 1 (one), argument 2 (one), '*', --pipeline (one)=None]
gss remote forget: [argument 1 (one), '*', --pipeline (one)=None, --reason (one)]
gss remote list: ['*', --json (flag)=None]
gss watermark: ['*']
gss watermark set: [argument 1 (one), argument 2 (one)=None, '*', --pipeline (one)=None, --clear (flag)=None, --reason
    (one)]
gss watermark show: ['*', --json (flag)=None]
gss audit: [argument 1 (one)=None, '*', --days (one)=7, --json (flag)=None]
gss maintain: [argument 1 (many)=None, '*', --retain-hours (one)=168, --dry-run (flag)=None]
