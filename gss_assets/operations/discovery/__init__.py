"""`gss discover`: from a database's catalog to a contract."""
