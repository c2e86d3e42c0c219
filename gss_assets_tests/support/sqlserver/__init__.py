"""A stand-in for SQL Server on loopback, which Microsoft's ODBC and JDBC drivers log in to and read from."""
