"""copy_floor.py DSN: what it costs just to receive the rows."""

import os
import sys

import psycopg2

with psycopg2.connect(sys.argv[1]).cursor() as cursor, open(os.devnull, "wb") as nowhere:
    cursor.copy_expert("COPY sales TO STDOUT (FORMAT binary)", nowhere)
