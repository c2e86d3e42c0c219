"""Options that several commands share."""

import click

pipeline_option = click.option("--pipeline", help="Settles a dataset name that several pipelines use.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
