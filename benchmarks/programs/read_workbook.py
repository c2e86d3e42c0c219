"""read_workbook.py LIBRARY FILE"""

import sys

import pandas
from timing import say, timed

if sys.argv[1] == "pandas":
    frame, figures = timed(lambda: pandas.read_excel(sys.argv[2], engine="openpyxl"))
else:
    from gss_assets.model.files import ReadOptions
    from gss_assets.sources.files.reader import read_file
    from gss_assets.storage import locate

    table, figures = timed(lambda: read_file(locate(sys.argv[2]), ReadOptions()))
    frame = table.to_pandas()
cents = int((frame["amount"].astype(float) * 100).round().sum())
latest = [str(frame["booked"].max())[:10], str(frame["changed"].max())[:19]]
counts = [
    int(count) for count in (frame["id"].sum(), frame["note"].count(), frame["paid"].sum(), frame["account"].nunique())
]
say(summary=[frame.shape, cents, latest, counts], **figures)
