"""dlt_load.py DSN BACKEND FOLDER"""

import sys

import dlt
from dlt.sources.sql_database import sql_table

url, backend, folder = sys.argv[1:]
options = {"conn": url} if backend == "connectorx" else {"tz": "UTC"}
source = sql_table(url.replace("postgresql:", "postgresql+psycopg2:"), "sales", backend=backend, backend_kwargs=options)
destination = dlt.destinations.filesystem(folder)
pipeline = dlt.pipeline("sales", f"{folder}/work", destination=destination, dataset_name="bronze")
pipeline.run(source, table_format="delta", write_disposition="replace")
